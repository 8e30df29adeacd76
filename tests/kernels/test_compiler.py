import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import selearn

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
    said = []
    for value in (1, 1, 22):
        (kernels / "inner.py").write_text(f"{header}@step\ndef f(): return {value}")
        said.append(subprocess.check_output([sys.executable, "-c", PROBE], cwd=tmp_path, text=True).strip())
    assert said == ["1 False", "1 True", "22 False"]


@pytest.mark.skipif(numba.config.BOUNDSCHECK, reason="checked kernels need numba's allocator")
def test_a_cached_kernel_loads_without_the_compiler():
    script = """if True:
        import sys
        from selearn.learners.trees.grower import midpoints
        print(midpoints([1], [2])[0], "numba.np.arraymath" in sys.modules)"""
    said = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert said[1].split() == ["1.5", "False"]
