"""The real command, with real signals, limits and rivals."""

import errno
import os
import resource
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner
from run_helpers import (
    SMALL,
    Guesser,
    counts,
    environment,
    finish,
    guesser,
    has_stored_some,
    start,
    wait_until,
    waiting_processes,
    write_config,
)

import selearn
from selearn.api.run import Session, prepare
from selearn.cli.main import main
from selearn.experiment.execution.workers import LocalWorkers, WorkerProcess

LONG = {"problem": {"kind": "dnf"}, "seeds": 350}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    return (selearn.run(write_config(folder, **LONG), folder, jobs=1).folder / "trials.csv").read_bytes()


def assert_resumes(tmp_path, expected, jobs=2):
    folder = selearn.run(tmp_path / "study.yaml", tmp_path / "results", jobs=jobs).folder
    assert min(counts(folder)) > 0
    assert (folder / "trials.csv").read_bytes() == expected


@pytest.mark.parametrize(("sent", "jobs"), [(signal.SIGINT, 1), (signal.SIGINT, 3), (signal.SIGKILL, 2)])
def test_a_stopped_run_goes_on_to_the_same_bytes(tmp_path, unbroken, sent, jobs):
    process = start(tmp_path, "run", write_config(tmp_path, **LONG), "--jobs", jobs)
    wait_until(lambda: has_stored_some(tmp_path / "results/study"), process)
    process.send_signal(sent)
    assert finish(process)[0] == (1 if sent == signal.SIGINT else -sent)
    assert_resumes(tmp_path, unbroken)


def test_a_kept_process_and_this_one_share_runs_with_the_same_bytes(tmp_path, unbroken, monkeypatch):
    answered, receive = [], WorkerProcess.receive

    def spy(process):
        answer = receive(process)
        answered.append((process, answer))
        return answer

    monkeypatch.setattr(WorkerProcess, "receive", spy)
    with LocalWorkers(2) as workers:
        workers.start_early()
        for _ in range(20):  # until the process has started, and has had its share of a run
            session = Session(2, fresh=True, workers=workers)
            folder = session.run(prepare(write_config(tmp_path, **LONG), tmp_path, ())).folder
            if any(answer for _, answer in answered):
                break
    assert len({process for process, _ in answered}) == 1
    assert 0 < sum(answer.tried for _, answer in answered if answer) < counts(folder)[0]
    assert (folder / "trials.csv").read_bytes() == unbroken


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_second_run_is_refused_and_a_stopped_one_leaves_no_worker(tmp_path, sent):
    gate = tmp_path / "gate"
    config = write_config(tmp_path, seeds=40, learners={"G": guesser(wait_while=str(gate), from_seed=20)})
    expected = (selearn.run(config, tmp_path / "unbroken", jobs=1).folder / "trials.csv").read_bytes()
    gate.touch()
    process = start(tmp_path, "run", config, "--jobs", 2)
    wait_until(lambda: waiting_processes(gate), process)
    with pytest.raises(selearn.WorkError, match="Another run is using"):
        selearn.run(config, tmp_path / "results")
    assert process.pid not in waiting_processes(gate)
    # A terminal sends Ctrl-C to the whole group; `kill -9` reaches only the parent.
    (os.killpg if sent == signal.SIGINT else os.kill)(process.pid, sent)
    assert finish(process)[0] != 0  # which waits for the workers, though the gate still holds them
    gate.unlink()
    assert_resumes(tmp_path, expected, jobs=1)


def test_ctrl_c_in_a_callback_is_not_lost(tmp_path):
    config = write_config(tmp_path, learners={"deaf": {"estimator": "run_helpers.InterruptedInCallback"}})
    status, errors = finish(start(tmp_path, "run", config, "--jobs", 1))
    assert (status, "Aborted!" in errors) == (1, True)


def test_a_fit_that_catches_ctrl_c_is_not_stored(tmp_path):
    class Stubborn(Guesser):
        def fit(self, X, y):
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            return super().fit(X, y)

    with pytest.raises(KeyboardInterrupt):
        selearn.run(SMALL | {"learners": {"mine": Stubborn()}}, tmp_path, jobs=1)
    assert not (tmp_path / "run/trials.csv").exists()


def test_ctrl_c_while_workers_start_prints_no_traceback(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import pathlib, sys, time\n"
        "if 'execution.workers' in str(sys.orig_argv):\n"
        "    pathlib.Path('starting').touch()\n"
        "    time.sleep(30)\n"
    )
    env = environment()
    env["PYTHONPATH"] += f"{os.pathsep}{tmp_path}"
    process = start(tmp_path, "run", write_config(tmp_path, learners={"G": guesser()}), "--jobs", 2, env=env)
    wait_until((tmp_path / "starting").exists, process)
    os.killpg(process.pid, signal.SIGINT)
    status, errors = finish(process)
    assert (status, "Aborted!" in errors) == (1, True)


def test_a_failing_trial_is_named_spares_the_rest_and_is_tried_again(tmp_path):
    curse, folder = tmp_path / "curse", tmp_path / "results/study"
    config = write_config(tmp_path, noise=[0.4], learners={"G": guesser(fail_while=str(curse), from_seed=3)})
    selearn.run(config, folder.parent, jobs=1, set={"seeds": 1})
    curse.touch()
    status, errors = finish(start(tmp_path, "run", config, write_config(tmp_path, "other"), "--jobs", 1))
    assert status == 1
    assert "G at noise=0.4, seed 3: RuntimeError: out of luck" in errors
    assert "| G | failed |" in (folder / "tables.md").read_text()
    assert (tmp_path / "results/other/summary.csv").exists()
    curse.unlink()
    assert counts(selearn.run(config, folder.parent, jobs=1).folder) == (1, 7)


def test_an_edited_estimator_reuses_nothing(tmp_path):
    config = write_config(tmp_path, learners={"mine": {"estimator": "mine.Mine"}})
    for parent in ("sklearn.dummy import DummyClassifier", "sklearn.naive_bayes import BernoulliNB"):
        (tmp_path / "mine.py").write_text(f"from {parent} as Parent\nclass Mine(Parent): pass\n")
        assert finish(start(tmp_path, "run", config, "--jobs", 1))[0] == 0
    assert counts(tmp_path / "results/study") == (8, 8)  # only the majority guess is the same


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device", "out/a.csv"), "out/a.csv: No space left on device"),
        (OSError(errno.ENOSPC, "No space left on device"), "standard output: No space left on device"),
        (EOFError("Ran out of input"), "ended too early"),
    ],
)
def test_a_failure_of_the_system_is_one_plain_message(monkeypatch, error, message):
    def fail():
        raise error

    monkeypatch.setattr("selearn.experiment.config.text.bundled_configs", fail)
    result = CliRunner().invoke(main, ["configs"])
    assert (result.exit_code, message in result.stderr, "Aborted" in result.stderr) == (1, True, False)


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_full_disk_is_named_and_stored_trials_survive(tmp_path, unbroken):
    config, folder = write_config(tmp_path, **LONG), tmp_path / "results/study"
    status, errors = finish(start(tmp_path, "run", config, preexec_fn=limit_files_to(70_000)))
    assert (status, "Is the disk full" in errors) == (1, True)
    assert_resumes(tmp_path, unbroken)

    earlier = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    fewer = ("run", config, "--set", "seeds=340")  # all stored, so it is the tables that find no room
    status, errors = finish(start(tmp_path, *fewer, preexec_fn=limit_files_to(70_000)))
    assert (status, "Cannot write the results" in errors) == (1, True)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == earlier


def test_it_runs_where_no_compile_cache_can_be_written(tmp_path):
    package = tmp_path / "selearn"
    shutil.copytree(Path(selearn.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    blocker = package / "kernels" / "__pycache__"
    blocker.touch()  # a file in a folder's place stops even root, as permissions would not
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocker / "home"))
    config = write_config(tmp_path, learners={"guess": {"kind": "majority"}}, noise_kind="borderline")
    assert finish(start(tmp_path, "run", config, env=environment(**homes)))[0] == 0
    assert counts(tmp_path / "results/study") == (8, 0)


def test_a_run_imports_only_what_it_needs(tmp_path):
    def imported():
        env = environment(PYTHONPROFILEIMPORTTIME="1")
        status, errors = finish(start(tmp_path, "run", write_config(tmp_path), env=env))
        assert status == 0
        names = {line.rpartition("|")[2].strip() for line in errors.splitlines()}
        return names & {"numba", "sklearn", "matplotlib", "scipy.stats"}

    assert imported() == {"numba"}
    assert imported() == set()
