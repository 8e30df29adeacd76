"""The package's description has no dead link, and the source distribution builds the same wheel."""

import email
import runpy
import shutil
import subprocess
import tarfile
import tomllib
import zipfile
from itertools import chain
from pathlib import Path

import pytest
from hatchling.build import build_sdist, build_wheel
from markdown_it import MarkdownIt
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
HOOK = runpy.run_path(str(ROOT / "hatch_build.py"))
rewrite_links, repository_url = HOOK["rewrite_links"], HOOK["repository_url"]
URL = "https://example.org/owner/name"


@pytest.fixture(autouse=True)
def no_known_address(monkeypatch):
    for name in ("SELEARN_REPOSITORY_URL", "GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


@pytest.mark.parametrize(
    ("markdown", "absolute", "plain"),
    [
        ("[Runs](docs/r.md#top)", f"[Runs]({URL}/blob/abc/docs/r.md#top)", "Runs (`docs/r.md`)"),
        ("![A plot](./p.png)", f"![A plot]({URL}/raw/abc/p.png)", "A plot (figure: `p.png`)"),
        ('[`a.py`](a.py "Title")', f'[`a.py`]({URL}/blob/abc/a.py "Title")', "`a.py`"),
        ("[two\nlines](a.md)", f"[two\nlines]({URL}/blob/abc/a.md)", "two\nlines (`a.md`)"),
        (
            "[![Plot](p.png)](a.md)",
            f"[![Plot]({URL}/raw/abc/p.png)]({URL}/blob/abc/a.md)",
            "Plot (figure: `p.png`) (`a.md`)",
        ),
    ],
)
def test_relative_links_become_absolute_or_plain_text(markdown, absolute, plain):
    assert rewrite_links(markdown, URL, "abc") == absolute
    assert rewrite_links(markdown, None, "abc") == plain


@pytest.mark.parametrize("repository", [URL, None])
def test_code_and_links_that_work_anywhere_are_left_alone(repository):
    markdown = "[a](https://example.org/a) [b](#manual) `fit[0](X)`\n```python\n# `\nfit[0](X)\n```\n"
    assert rewrite_links(markdown, repository, "abc") == markdown


@pytest.mark.parametrize("repository", [URL, None])
def test_the_readme_keeps_no_relative_link(repository):
    def relative_targets(markdown):
        parts = MarkdownIt("js-default", {"html": True}).render(markdown).replace(' src="', ' href="')
        targets = [part.partition('"')[0] for part in parts.split(' href="')[1:]]
        return [target for target in targets if not target.startswith(("https://", "#"))]

    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert relative_targets(readme)
    assert relative_targets(rewrite_links(readme, repository, "abc")) == []


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://github.com/owner/name", "https://github.com/owner/name"),
        ("https://user:secret@github.com/owner/name.git", "https://github.com/owner/name"),
        ("git@github.com:owner/name.git", "https://github.com/owner/name"),
        ("ssh://git@github.com:22/owner/name.git/", "https://github.com/owner/name"),
        ("https://github.com.example.org/owner/name", None),
        ("/home/someone/github.com/owner/name", None),
        ("file:///home/someone/name", None),
    ],
)
def test_only_a_github_remote_gives_an_address(remote, expected, tmp_path):
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", remote)
    assert repository_url(tmp_path) == expected
    (tmp_path / "unpacked").mkdir()
    assert repository_url(tmp_path / "unpacked") is None


def test_the_address_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://example.org")
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/name")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    assert repository_url(tmp_path) == URL
    assert repository_url(tmp_path / "a_dependency") is None
    monkeypatch.setenv("SELEARN_REPOSITORY_URL", "https://user:secret@example.org/other/name.git?key=secret")
    assert repository_url(tmp_path) == "https://example.org/other/name"
    monkeypatch.setenv("SELEARN_REPOSITORY_URL", str(tmp_path))
    with pytest.raises(ValueError, match="must be a web address"):
        repository_url(tmp_path)


def test_a_wheel_keeps_the_description_of_its_source_distribution(tmp_path, monkeypatch):
    project = tmp_path / "project"
    for name in ("pyproject.toml", "hatch_build.py", "selearn/__init__.py", "configs/vary_conj.yaml"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, project / name)
    (project / "README.md").write_text("![Plot](results/p.png)\n")
    (project / "results").mkdir()
    (project / "results/p.png").touch()
    git(project, "init")
    git(project, "commit", "--allow-empty", "--no-gpg-sign", "-m", "Start")

    monkeypatch.chdir(project)
    monkeypatch.setenv("SELEARN_REPOSITORY_URL", URL)
    with tarfile.open(tmp_path / build_sdist(str(tmp_path))) as sdist:
        sdist.extractall(tmp_path / "unpacked", filter="data")
    (unpacked,) = (tmp_path / "unpacked").iterdir()
    assert not (unpacked / "results").exists()

    monkeypatch.chdir(unpacked)
    monkeypatch.delenv("SELEARN_REPOSITORY_URL")
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        assert "selearn/configs/vary_conj.yaml" in wheel.namelist()
        metadata = email.message_from_bytes(wheel.read(f"{unpacked.name}.dist-info/METADATA"))
    commit = git(project, "rev-parse", "HEAD")
    assert metadata.get_payload().strip() == f"![Plot]({URL}/raw/{commit}/results/p.png)"
    assert metadata["Description-Content-Type"] == "text/markdown"


def test_every_requirement_is_pinned_for_make_and_none_for_pip():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    for wanted in map(
        Requirement, chain(project["dependencies"], *project["optional-dependencies"].values())
    ):
        assert all(bound.operator == ">=" for bound in wanted.specifier)
        own = [bound for pin in pins if pin.name == canonicalize_name(wanted.name) for bound in pin.specifier]
        assert own or wanted.name == "selearn", f"run `make constraints` for {wanted}"
        assert all(bound.operator == "==" and bound.version in wanted.specifier for bound in own)
