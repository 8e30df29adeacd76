# Each target creates the virtual environment and installs what it needs.
PYTHON ?= python3
VENV ?= .venv
OUT ?= results
ACCURACY_OUT ?= build/accuracy
# Extra arguments for `selearn run`, such as ARGS="--set seeds=2".
ARGS ?=
# Some runs' claims are judged on this many seeds too. The figures keep their configs' seeds.
MORE_SEEDS ?= 1000
# A folder of CSV files with a last column `class`, for the benchmarks to use beside their own tables.
# For `make real-noise`, it holds the Parquet files that experiments/accuracy/real_noise.py describes.
DATA ?=

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# These run with the pinned libraries, although they ask for others.
UNRESOLVED_PEERS := fasterrisk sirus
RYMON := vary_conj vary_lits vary_criterion vary_train_size vary_pruning
ALL := $(basename $(notdir $(wildcard configs/*.yaml)))
# George's other open claims are comparisons on small tables, which no number of seeds can settle.
PAPERS_TWICE := $(RYMON) george_4_pruning
GEORGE := $(sort $(filter-out $(PAPERS_TWICE),$(filter george_%,$(ALL))))
STUDIES := $(sort $(filter-out $(PAPERS_TWICE) $(GEORGE) bias_variance noise_leaderboard,$(ALL)))
ACCURACY := small large puzzles dnf ablation
WITH_DATA := $(if $(DATA),--data $(DATA))

.PHONY: reproduce studies leaderboard calibration reference test test-quick test-bounds lint bench accuracy real-noise constraints

reproduce: $(VENV)/.datasets
	$(BIN)/selearn run $(PAPERS_TWICE) --more-seeds $(MORE_SEEDS) --out $(OUT) $(ARGS)
	$(BIN)/selearn run $(GEORGE) --out $(OUT) $(ARGS)
	$(BIN)/python experiments/figure1.py --out $(OUT)
	$(BIN)/selearn plot $(OUT)
	$(BIN)/python experiments/update_verdicts.py $(OUT)

studies: $(VENV)/.datasets
	$(BIN)/selearn run bias_variance --more-seeds $(MORE_SEEDS) --out $(OUT) $(ARGS)
	$(BIN)/selearn run $(STUDIES) --out $(OUT) $(ARGS)
	$(BIN)/selearn plot $(OUT)
	$(BIN)/python experiments/update_verdicts.py $(OUT)

leaderboard: $(VENV)/.peers
	$(BIN)/selearn run noise_leaderboard --out $(OUT) $(ARGS)
	$(BIN)/selearn plot $(OUT)
	$(BIN)/python experiments/update_verdicts.py $(OUT)

calibration: $(VENV)/.datasets
	$(BIN)/python experiments/calibration.py

reference: $(VENV)/.test
	$(BIN)/python experiments/write_reference.py

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto --maxprocesses 4

# The reader, the learners and the stages, without scorecards, processes, figures or the manual.
test-quick: $(VENV)/.test
	$(BIN)/pytest -q -n auto --maxprocesses 4 tests/data tests/kernels tests/learners tests/stages \
		--ignore tests/learners/test_scorecard.py

# Kernels check no bounds; this compiles them once more so that they do.
test-bounds: $(VENV)/.test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n auto --maxprocesses 4 tests/kernels tests/learners \
		tests/models/test_explanations.py tests/models/test_storage.py

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# First those that use one core, and then those that use all.
bench: $(VENV)/.bench
	$(BIN)/python experiments/bench_trees.py
	$(BIN)/python experiments/bench_forest.py
	$(BIN)/python experiments/bench_j48.py $(DATA)
	$(BIN)/python experiments/bench_label_noise.py
	$(BIN)/python experiments/bench_noise.py
	$(BIN)/python experiments/bench_se_tree.py $(WITH_DATA)
	$(BIN)/python experiments/bench_extremes.py
	$(BIN)/python experiments/bench_paper.py
	$(BIN)/python experiments/bench_self_tuning.py
	$(BIN)/python experiments/bench_harness.py
	$(BIN)/python experiments/bench_commands.py

accuracy: $(VENV)/.bench
	$(BIN)/selearn run $(ACCURACY:%=experiments/accuracy/%.yaml) experiments/accuracy/label_noise.yaml --out $(ACCURACY_OUT) --jobs 1
	$(BIN)/python experiments/accuracy/ratios.py $(ACCURACY:%=$(ACCURACY_OUT)/%)
	$(BIN)/selearn run experiments/accuracy/label_noise.yaml --out $(ACCURACY_OUT)/missed \
		--set "noise_kind=[to_majority]" --set "noise=[0.35]"
	$(BIN)/python experiments/accuracy/label_noise_report.py $(ACCURACY_OUT)/label_noise $(ACCURACY_OUT)/missed/label_noise
	$(INSTALL) --no-deps $(UNRESOLVED_PEERS)
	$(BIN)/python experiments/bench_scorecards.py --out $(ACCURACY_OUT)/scorecards --max-fasterrisk 10

real-noise: $(VENV)/.bench
	$(if $(DATA),,$(error Name the folder of tables, as in: make real-noise DATA=folder))
	$(BIN)/python experiments/accuracy/real_noise.py "$(DATA)" --out $(ACCURACY_OUT)/real $(ARGS)
	$(BIN)/python experiments/bench_audit.py "$(DATA)"
	$(BIN)/python experiments/bench_raters.py "$(DATA)"

# Pins today's releases, for every system and supported Python. Run `make test reproduce` afterwards.
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
constraints: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade uv
	mkdir -p build
	echo '# The versions that the make targets install. `make constraints` writes this file.' > build/$@.txt
	$(PIN) --all-extras pyproject.toml >> build/$@.txt
	printf '%s\n' $(UNRESOLVED_PEERS) | $(PIN) --no-deps - >> build/$@.txt
	mv build/$@.txt $@.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra. pyfim is built from source, and would be slow without the flag.
$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	CFLAGS=-O3 $(INSTALL) --editable ".[$*]"
	$(BIN)/python -m compileall -q selearn
	touch $@
