import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import selearn
from selearn.kernels import disk_cache

PROBE = "from selearn.kernels.probe import probe; print(probe(), bool(probe.stats.cache_hits))"


def test_a_change_in_a_callee_reaches_a_cached_caller(tmp_path):
    kernels = tmp_path / "selearn" / "kernels"
    shutil.copytree(
        Path(selearn.__file__).parent, kernels.parent, ignore=shutil.ignore_patterns("__pycache__")
    )
    header = "from selearn.kernels.compiler import kernel, step\n"
    (kernels / "probe.py").write_text(
        f"{header}from selearn.kernels.inner import f\n@kernel\ndef probe(): return f()"
    )
    said, env = [], os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for value in (1, 1, 22):
        (kernels / "inner.py").write_text(f"{header}@step\ndef f(): return {value}")
        said.append(
            subprocess.check_output([sys.executable, "-c", PROBE], cwd=tmp_path, env=env, text=True).strip()
        )
    assert said == ["1 False", "1 True", "22 False"]


@pytest.fixture
def doubler(tmp_path, monkeypatch):
    """Makes the kernel anew, as another process would, with its cache in an empty folder."""
    monkeypatch.setattr(disk_cache, "_cache_root", lambda: tmp_path)

    def make():
        dispatcher = numba.njit(double)
        disk_cache.cache_on_disk(dispatcher, "digest")
        return dispatcher

    return make


def double(value):
    return 2 * value


@pytest.mark.parametrize("suffix", ["nbi", "nbc", "crc"])
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.swapcase()[::-1]]
)
def test_a_damaged_cache_is_compiled_again_and_then_serves(doubler, tmp_path, suffix, damage):
    doubler()(1)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    again, later = doubler(), doubler()
    assert (again(2), later(3)) == (4, 6)
    assert not again.stats.cache_hits and later.stats.cache_hits


def test_a_kernel_works_when_the_cache_disk_is_full(doubler, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", fail)
    assert doubler()(2) == 4


def test_two_signatures_share_no_file_that_processes_could_race_for(doubler, tmp_path):
    assert (doubler()(2), doubler()(0.25)) == (4, 0.5)
    assert len({path.parent for path in tmp_path.rglob("*.nbi")}) == 2
