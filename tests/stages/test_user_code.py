"""Finding a user's part, knowing when it has changed, and running it where its files are not."""

import importlib
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
from functools import partial
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

import selearn
from selearn.stages.user_code import CannotSend, PartError, find_member, reload_user_files, resolve_part

FILES = {
    "mine.py": """
        import logging, threading
        from functools import cache
        import numpy as np
        import first
        LOG, LOCK, WORDS = logging.getLogger(__name__), threading.Lock(), {"a", "b", "c", "d"}

        @cache
        def hundreds():
            from tools.deep import late
            return late.VALUE

        def total():
            with LOCK:
                LOG.debug(WORDS)
                return int(np.sum([first.value(), hundreds()]))
    """,
    "first.py": "import second\ndef value(): return 1 + second.TENS",
    "second.py": "import first\nTENS = 10",
    "tools/__init__.py": "",
    "tools/deep/late.py": "from ..base import VALUE",
    "tools/base.py": "VALUE = 100",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))
    return folder


def resolve(reference, folder="."):
    reload_user_files()
    return resolve_part(reference, folder, "metric")


def in_new_process(code, folder, given=b"", **variables):
    env = os.environ | {"PYTHONPATH": str(Path(selearn.__file__).parents[1])} | variables
    done = subprocess.run([sys.executable, "-c", code], input=given, cwd=folder, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """FILES, imported as a notebook would."""
    monkeypatch.syspath_prepend(write(tmp_path / "code", FILES))
    yield importlib.import_module("mine")
    for name in [name for name in sys.modules if name.split(".")[0] in ("mine", "first", "second", "tools")]:
        del sys.modules[name]


@pytest.mark.parametrize("reference", ["mine.py:total", "mine.total", "mine:total"])
@pytest.mark.parametrize(
    ("edit", "total"), [({"second.py": "TENS = 20"}, 121), ({"tools/base.py": "VALUE = 200"}, 211)]
)
def test_an_edit_to_any_imported_module_takes_effect_under_a_new_identity(tmp_path, reference, edit, total):
    before = resolve(reference, write(tmp_path, FILES))
    assert resolve(reference, write(tmp_path, {"unused.py": "x = 1"})).identity == before.identity
    after = resolve_part(reference, write(tmp_path, edit), "metric")
    assert (before.call(), after.call()) == (111, total)
    assert after.identity not in (None, before.identity)
    assert before.packages["numpy"] == np.__version__


def test_two_folders_files_of_one_name_stay_apart(tmp_path):
    one = resolve("mine.py:total", write(tmp_path / "a", FILES))
    other = resolve("mine.py:total", write(tmp_path / "b", FILES | {"tools/base.py": "VALUE = 300"}))
    assert (one.call(), other.call()) == (111, 311)
    assert not {"mine", "first", "tools"} & sys.modules.keys()


@pytest.mark.parametrize("use", ["K", "globals()['K']"])
def test_what_a_file_reads_as_it_is_loaded_is_in_its_identity(tmp_path, use):
    code = f"from pathlib import Path\nK = Path(__file__).with_name('k').read_text()\ndef f(): return {use}"
    one, other = (resolve("mine.py:f", write(tmp_path, {"mine.py": code, "k": k})) for k in "12")
    assert (one.call(), other.call()) == ("1", "2")
    assert one.identity != other.identity


def test_a_folder_that_the_file_adds_to_the_path_is_followed(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    code = f"import sys\nsys.path.append({str(tmp_path / 'lib')!r})\ndef f():\n import far\n return far.K"
    one, other = (
        resolve("my-file.py:f", write(tmp_path, {"my-file.py": code, "lib/far.py": k}))
        for k in ("K=1", "K=2")
    )
    assert (one.call(), other.call()) == (1, 2)
    assert one.identity != other.identity


def test_a_file_may_have_the_name_of_a_package_that_it_imports(tmp_path):
    assert resolve("numpy.py:f", write(tmp_path, {"numpy.py": "import numpy\nf = numpy.abs"})).call(-2) == 2


def test_parts_run_where_their_files_are_not(tmp_path, imported):
    offset = np.arange(3)
    parts = [
        resolve("mine.py:total", write(tmp_path / "other", FILES | {"second.py": "TENS = 50"})),
        resolve("mine.total"),
        resolve(lambda: imported.total() + int(offset.sum())),
    ]
    sent = pickle.dumps(parts)
    shutil.rmtree(tmp_path / "code")
    shutil.rmtree(tmp_path / "other")
    code = "import pickle, sys; print([part.call() for part in pickle.load(sys.stdin.buffer)])"
    assert in_new_process(code, tmp_path, sent) == "[151, 111, 114]"


def test_identities_are_the_same_in_every_process(tmp_path):
    code = """
        import dataclasses, enum, functools, numpy as np, pandas as pd
        from selearn.stages.user_code import resolve_part
        print(resolve_part("mine.py:total", ".", "metric").identity)
        import mine
        Colour = enum.Enum("Colour", "red green")
        @dataclasses.dataclass
        class Scorer:
            weights: object
            colours: frozenset = frozenset(Colour)
            @functools.cached_property
            def doubled(self): return 2 * self.weights
            def __call__(self, x): return x in {"p", "q", "r"} and mine.total()
        frame = pd.DataFrame({"a": [1.5, 2], "b": ["x", "y"]})
        for each in (mine.total, Scorer(frame), lambda: np.mean(frame.a)):
            print(resolve_part(each, ".", "metric").identity)
    """
    write(tmp_path, FILES)
    one, other = (in_new_process("\n" * n + dedent(code), tmp_path, PYTHONHASHSEED=str(n)) for n in (1, 2))
    assert one == other
    assert len(set(one.split()) - {"None"}) == 4


def test_an_objects_identity_follows_its_code_and_every_value_that_it_uses():
    def defined(code, **scope):
        exec(dedent(code), scope)
        return scope["f"]

    def closure(k):
        return lambda: k

    holder = (
        "class C:\n def __init__(self, k): self.k = k\n def __call__(self): return self.k + {}\nf = C({})"
    )
    makers = [
        lambda k: defined(f"def f(): return {k}"),
        lambda k: defined(f"def f(x={k}): return x"),
        lambda k: defined("def g(): return K\ndef f(): return [g() for _ in 'a']", K=k),
        lambda k: defined(holder.format(k, 0)),
        lambda k: defined(holder.format(5, k)),
        lambda k: defined(f"def f(): return np.{['min', 'max'][k - 1]}", np=np),
        lambda k: closure(np.r_[np.zeros(5000), k, np.zeros(5000)]),
        lambda k: closure([np.sin, np.cos][k - 1]),
        lambda k: partial(round, ndigits=k),
    ]
    for make in makers:
        one, same, other = (resolve(make(k)).identity for k in (1, 1, 2))
        assert None is not one == same != other


def test_an_imported_module_is_known_by_what_is_in_memory(tmp_path, imported):
    code = "from selearn.stages.user_code import *; print(resolve_part('mine.total', '.', 'metric').identity)"
    assert in_new_process(code, tmp_path / "code") == resolve("mine.total").identity
    before = resolve(imported.total).identity
    write(tmp_path / "code", {"tools/base.py": "VALUE = 900"})
    assert (resolve(imported.total).identity, resolve("mine.total").call()) == (before, 111)
    assert in_new_process(code, tmp_path / "code") != resolve("mine.total").identity
    sys.modules["second"].TENS = 30
    assert resolve(imported.total).identity != before


def test_code_that_cannot_be_followed_runs_but_has_no_identity(tmp_path):
    code = "import importlib\ndef f(): return importlib.import_module('sec' + 'ond').TENS"
    part = resolve("mine.py:f", write(tmp_path, FILES | {"mine.py": code}))
    assert (part.call(), part.identity) == (10, None)

    exec("K = 2\ndef f(): return globals()['K']", scope := {})
    assert resolve(scope["f"]).identity is None

    connection = sqlite3.connect(":memory:")
    part = resolve(lambda: connection.execute("SELECT 4").fetchone()[0])
    assert (part.call(), part.identity) == (4, None)
    with pytest.raises(CannotSend, match="The metric lambda cannot be sent"):
        pickle.dumps(part)


def test_a_package_version_is_in_the_identity_and_a_worker_with_another_is_refused(tmp_path):
    write(tmp_path, {"mine.py": "def f():\n    import numpy"})
    sent = pickle.dumps(part := resolve("mine.py:f", tmp_path))
    code = """
        import numpy, pickle, sys, selearn
        from selearn.stages.user_code import resolve_part
        numpy.__version__ = "0.1"
        print(resolve_part("mine.py:f", ".", "metric").identity)
        try: pickle.load(sys.stdin.buffer)
        except selearn.WorkError as error: print(error)
    """
    identity, refusal = in_new_process(dedent(code), tmp_path, sent).splitlines()
    assert identity not in ("None", part.identity)
    assert "another version of numpy, which the metric mine.py:f uses: 0.1 there" in refusal


@pytest.mark.parametrize(
    ("line", "message"), [("1 / 0", "ZeroDivisionError: division by zero"), ("sys.exit(0)", r"sys.exit\(0\)")]
)
def test_a_failure_names_the_part_and_the_line(tmp_path, line, message):
    write(tmp_path, {"mine.py": f"import sys\ndef f():\n    {line}", "early.py": f"import sys\n{line}"})
    with pytest.raises(PartError, match=f"{message}.* the metric mine.py:f, line 3 of mine.py"):
        resolve("mine.py:f", tmp_path).call()
    with pytest.raises(selearn.InputError, match=f"'early.py:f': {message}.* line 2 of early.py"):
        resolve("early.py:f", tmp_path)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("eror", "Did you mean 'error'"),
        ("mien.py:total", "no file .* Did you mean 'mine.py'"),
        ("mine.py:totl", "Did you mean 'total'"),
        ("mine.py", "Write file.py:name"),
        ("mine.py:WORDS", "a name or a function"),
        ("broken.py:f", r"SyntaxError.*broken.py, line 1"),
        ("no_such_package.f", "Is it installed"),
        ("this.s", "standard library"),
        (3, "a name or a function"),
    ],
)
def test_a_wrong_reference_is_refused_with_the_fix(tmp_path, reference, message):
    write(tmp_path, FILES | {"broken.py": "def f(:"})
    assert find_member("error", {"error": 1}, tmp_path, "metric") == 1
    with pytest.raises(selearn.InputError, match=message):
        find_member(reference, {"error": 1}, tmp_path, "metric")
