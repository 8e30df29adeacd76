"""What a worker process loads. tests/cli/test_run_processes.py starts and stops real ones."""

import subprocess
import sys

IMPORTS = """
import importlib, sys
import selearn.experiment.execution.workers, selearn.experiment.trials.trial, selearn.stages.sources.targets
from selearn.learners.catalogue import LEARNERS

for kind in ("tree", "se_tree"):
    importlib.import_module(f"selearn.learners.{LEARNERS[kind].module}")
print(*sys.modules)
"""


def test_a_worker_for_trees_on_a_generated_problem_loads_no_pandas_sklearn_or_matplotlib():
    loaded = subprocess.check_output([sys.executable, "-c", IMPORTS], text=True, timeout=120).split()
    assert not {"pandas", "sklearn", "matplotlib"} & set(loaded)
