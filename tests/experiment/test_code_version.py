"""A trial's key covers all of selearn's code that can change the trial, and leaves out what cannot."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import selearn
from selearn.api.run import prepare
from selearn.experiment.trials import trial
from selearn.learners.catalogue import LEARNERS
from selearn.stages.filters.spec import FILTERS
from selearn.stages.noise.spec import NOISE_MODELS
from selearn.stages.source_code import imported_files

PACKAGE = Path(selearn.__file__).parent
ALL_FILES = set(PACKAGE.rglob("*.py"))
KEYS = """
import json
from selearn.api.run import prepare

class Mine:
    def fit(self, X, y):
        import selearn

    def predict(self, X): ...

class Wrapping:
    def fit(self, X, y):
        from selearn import J48Classifier

    def predict(self, X): ...

learners = {
    "built in": {"kind": "tree"},
    "library": {"estimator": "sklearn.svm.SVC"},
    "own class": {"estimator": "selearn.J48Classifier"},
    "calls selearn": {"estimator": Mine},
    "calls one class": {"estimator": Wrapping},
}
plan = prepare({"problem": {"kind": "parity"}, "learners": learners}, "results", ()).plan
print(json.dumps(dict(zip(learners, plan.cells["key"].tolist()))))
"""


def python(script, folder, package):
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    command = [sys.executable, "-c", script]
    return json.loads(subprocess.check_output(command, cwd=folder, env=environment, timeout=600))


def test_an_edit_reruns_only_the_trials_that_it_can_change(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "selearn", ignore=shutil.ignore_patterns("__pycache__"))
    keys = [python(KEYS, tmp_path, copy)]

    def rerun_after_editing(*patterns):
        for pattern in patterns:
            files = list(copy.rglob(pattern))
            assert files
            for file in files:
                file.write_text(file.read_text("utf-8") + "# A comment.\n", "utf-8")
        keys.append(python(KEYS, tmp_path, copy))
        return [name for name in keys[0] if keys[-1][name] != keys[-2][name]]

    assert rerun_after_editing("report/**/*.py", "cli/*.py") == ["calls selearn"]
    assert rerun_after_editing("sql*.py") == ["calls selearn", "calls one class"]
    assert rerun_after_editing("estimators/base.py") == ["own class", "calls selearn", "calls one class"]


def test_the_key_covers_whatever_its_files_import():
    files = trial.trial_files()
    for file in files:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"A relative import in {file} would not be followed."
                names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
            else:
                continue
            for name in names:
                path = PACKAGE.parent.joinpath(*name.split("."))
                own = {path.with_suffix(".py"), path / "__init__.py"} & ALL_FILES
                assert own <= files, f"{file} imports {name}"


def test_the_key_covers_every_function_that_a_trial_runs(tmp_path):
    """This also finds code that is reached without an import statement."""
    learners = {kind: {"kind": kind} for kind in LEARNERS}
    learners |= {name: {"kind": "majority", "filter": name} for name in FILTERS}
    learners["card"] = {"kind": "se_tree_cv", "max_rules": 2}
    learners["library"] = {"estimator": "sklearn.svm.SVC", "filter": lambda X, y, rng: y == y}
    classes = [getattr(selearn, name) for name in selearn.__all__ if "Classifier" in name]
    configs = [
        {"learners": learners, "noise": 0.1, "metrics": ["auc"]},
        {"problem": {"kind": "sklearn.datasets.make_moons"}},
        {
            "problem": {"kind": "dataset", "name": "iris"},
            "noise": 0.1,
            "noise_kind": [kind for kind in NOISE_MODELS if kind != "transition"],
        },
        *({"learners": {"own": {"estimator": each}}, "metrics": ["auc"]} for each in classes),
    ]
    for config in configs:
        usual = {"problem": {"kind": "monks"}, "train_fraction": 0.2, "learners": {"DT": {"kind": "tree"}}}
        plan = prepare(usual | config | {"seeds": 1}, tmp_path, ()).plan
        batch = trial.Batch(plan.groups[0], 0, np.arange(plan.n_trials), np.inf, plan.version)
        run = set()
        sys.setprofile(lambda frame, *_, run=run: run.add(frame.f_code))
        try:
            outcome = trial.run_batch(batch)
        finally:
            sys.setprofile(None)
        assert not outcome.failures
        own = config.get("learners", {}).get("own")
        covered = trial.trial_files() | imported_files([own["estimator"].__module__] if own else [], False)
        assert {Path(code.co_filename) for code in run} & ALL_FILES <= covered
