"""Shared by the tests of runs: the real command in a process of its own, and estimators that misbehave."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import yaml
from sklearn.base import BaseEstimator, ClassifierMixin

import selearn

SMALL = {
    "problem": {"kind": "dnf", "attributes": 6, "conj": 3, "lits": 3},
    "train_fraction": 0.5,
    "noise": [0, 0.4],
    "seeds": 4,
    "learners": {"DT": {"kind": "tree"}, "SE": {"kind": "se_tree"}},
}


def write_config(folder, name="study", **changes):
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump(SMALL | changes, sort_keys=False))
    return path


def environment(**more):
    folders = (Path(__file__).parent, Path(selearn.__file__).parents[1])
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))} | more


def start(folder, *arguments, env=None, **options):
    """`selearn ARGUMENTS`, as the leader of a process group of its own."""
    return subprocess.Popen(
        [sys.executable, "-m", "selearn", *map(str, arguments)],
        cwd=folder,
        env=env or environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )


def finish(process):
    """Its status and standard error. The pipes close only when every process that it started has ended."""
    try:
        errors = process.communicate(timeout=180)[1]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, 9)
        raise
    assert "Traceback" not in errors, errors
    return process.returncode, errors


def wait_until(condition, process):
    deadline = time.monotonic() + 180
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_stored_some(run_folder):
    """Each stored batch adds at least one 4 kB page to SQLite's log."""
    log = run_folder / "trials.sqlite-wal"
    return log.exists() and log.stat().st_size > 10 * 4096


def counts(run_folder):
    timings = json.loads((run_folder / "environment.json").read_text())["timings"]
    return timings["trials_run"], timings["trials_reused"]


class Guesser(ClassifierMixin, BaseEstimator):
    """Guesses by its seed. From seed `from_seed` on, it waits or fails while a file of that name exists."""

    def __init__(self, wait_while=None, fail_while=None, from_seed=0, random_state=None):
        self.wait_while = wait_while
        self.fail_while = fail_while
        self.from_seed = from_seed
        self.random_state = random_state

    def fit(self, X, y):
        if self.random_state >= self.from_seed:
            if self.fail_while and Path(self.fail_while).exists():
                raise RuntimeError("out of luck")
            while self.wait_while and Path(self.wait_while).exists():
                Path(f"{self.wait_while}.{os.getpid()}").touch()
                time.sleep(0.02)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.random.default_rng(self.random_state).choice(self.classes_, len(X))


class InterruptedInCallback(Guesser):
    """Gets Ctrl-C while C code has called back into Python, as numba's compiler does."""

    def fit(self, X, y):
        ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
        for _ in range(100):
            time.sleep(0.02)
        return super().fit(X, y)


def guesser(**params):
    return {"estimator": "run_helpers.Guesser", "params": params}


def waiting_processes(gate):
    return [int(path.suffix[1:]) for path in gate.parent.glob(f"{gate.name}.*")]
