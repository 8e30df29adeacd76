"""Runs on a real Dask cluster, which these tests start on loopback."""

import os
import signal
import socket
import sys
import threading
import time

import pytest
from run_helpers import environment, finish, guesser, start, wait_until, waiting_processes, write_config

import selearn
from selearn.api.run import Session, prepare
from selearn.experiment.execution import cluster as clusters
from selearn.experiment.execution import dispatcher
from selearn.stages.user_code import modules

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", environment()["PYTHONPATH"])
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, **options) as started:
        yield started


def test_a_cluster_gives_the_local_bytes_without_the_data_file_and_despite_a_kill(tmp_path, cluster):
    gate, data = tmp_path / "gate", tmp_path / "my.csv"
    data.write_text("a,b,y\n" + "".join(f"{n % 7},{'pqr'[n % 3]},{n % 7 > n % 3}\n" for n in range(90)))
    learners = {"DT": {"kind": "tree"}, "G": guesser(wait_while=str(gate), from_seed=10)}
    problem = {"kind": "table", "path": "my.csv", "target": "y"}
    config = write_config(tmp_path, problem=problem, learners=learners, seeds=20)
    local = selearn.run(config, tmp_path / "local", jobs=1).folder
    gate.touch()
    process = start(tmp_path, "run", config, "--scheduler", cluster.scheduler_address)
    wait_until(lambda: waiting_processes(gate), process)
    victim = waiting_processes(gate)[0]
    assert victim in [nanny.pid for nanny in cluster.workers.values()]
    data.unlink()
    os.kill(victim, signal.SIGKILL)
    gate.unlink()
    assert finish(process)[0] == 0
    assert (tmp_path / "results/study/trials.csv").read_bytes() == (local / "trials.csv").read_bytes()


def test_own_parts_need_no_shared_disk_and_workers_with_other_code_are_refused(
    tmp_path, cluster, monkeypatch
):
    (tmp_path / "helper.py").write_text("def answer(): return 1")
    (tmp_path / "mine.py").write_text(
        "class Mine:\n"
        "    def fit(self, X, y): pass\n"
        "    def predict(self, X):\n"
        "        import helper\n"
        "        return [helper.answer()] * len(X)\n"
    )
    changes = {"noise_kind": lambda X, y, rate, rng: 1 - y, "seeds": 2}
    config = write_config(tmp_path, learners={"DT": {"kind": "tree"}, "M": {"estimator": "mine.py:Mine"}})
    local = selearn.run(config, tmp_path / "local", jobs=1, set=changes).trials
    experiment = prepare(config, tmp_path, changes)
    for file in tmp_path.glob("*.py"):
        file.unlink()
    assert Session(scheduler=cluster.scheduler_address).run(experiment).trials.equals(local)

    real = modules._imported_version
    cluster_run = {"scheduler": cluster.scheduler_address, "out": tmp_path / "refused"}
    with monkeypatch.context() as patch, pytest.raises(selearn.WorkError, match="another version of sklearn"):
        patch.setattr(modules, "_imported_version", lambda name: "0.1" if name == "sklearn" else real(name))
        selearn.run(write_config(tmp_path, learners={"G": guesser()}), **cluster_run)
    monkeypatch.setattr(dispatcher, "code_version", lambda: "other")
    with pytest.raises(selearn.WorkError, match="another version of selearn"):
        selearn.run(write_config(tmp_path), tmp_path, scheduler=cluster.scheduler_address)


def test_a_lost_scheduler_ends_the_run(tmp_path, cluster, monkeypatch):
    monkeypatch.setattr(clusters, "_CONNECT_SECONDS", 2)
    gate = tmp_path / "gate"
    gate.touch()
    config = write_config(tmp_path, seeds=50_000, learners={"G": guesser(wait_while=str(gate))})

    def close_once_busy():
        while gate.exists() and not waiting_processes(gate):
            time.sleep(0.05)
        gate.unlink(missing_ok=True)
        cluster.close()

    closer = threading.Thread(target=close_once_busy, daemon=True)
    closer.start()
    with pytest.raises(selearn.WorkError, match="Lost the scheduler"):
        selearn.run(config, tmp_path, scheduler=cluster.scheduler_address)
    closer.join()


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "_CONNECT_SECONDS", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(selearn.WorkError, match=f"No Dask scheduler answers at {address}"):
            selearn.run(write_config(tmp_path), tmp_path, scheduler=address)


def test_a_missing_extra_is_named_with_the_manuals_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(selearn.InputError, match="Run: pip install") as refusal:
        selearn.run(write_config(tmp_path), tmp_path, scheduler="tcp://127.0.0.1:8786")
    assert str(refusal.value).endswith('pip install "dask[distributed]"')


@pytest.mark.parametrize("address", ["foo://127.0.0.1:1", "127.0.0.1", "tcp://127.0.0.1:port"])
def test_a_malformed_address_is_refused(tmp_path, address):
    with pytest.raises(selearn.InputError, match="An address is like"):
        selearn.run(write_config(tmp_path), tmp_path, scheduler=address)
