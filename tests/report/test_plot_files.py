"""`selearn plot` beside a user's own files, and with names that matplotlib's font lacks."""

import json
import platform
import shutil
import subprocess
from io import BytesIO
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure
from PIL import Image

from selearn.api.check import check
from selearn.api.plot import plot
from selearn.api.run import run
from selearn.cli.main import main
from selearn.errors import InputError
from selearn.report import plot_files
from selearn.report.figures import fonts

ROOT = Path(__file__).parents[2]
SMALL = {"problem": {"kind": "dnf", "attributes": 7, "conj": 2, "lits": 2}, "seeds": 2}


def small_run(out, **changes):
    config = SMALL | {"learners": {"DT": {"kind": "tree"}}} | changes
    return run(config, out, name="study", jobs=1, progress=False).folder


def contents_of(*paths):
    return [path.read_bytes() for path in paths]


@pytest.fixture
def old_run(tmp_path):
    return shutil.copytree(Path(__file__).parent / "plotted_by_0_1_0", tmp_path / "study")


def test_a_users_files_outlast_plot_and_new_results(tmp_path):
    folder = small_run(tmp_path)
    figures = folder / "figures"
    figures.mkdir()
    own = [folder / "report.html", figures / "errors_2024.png", figures / "errors.png", figures / "ranks.pdf"]
    own[0].write_text("<h1>My report</h1>")
    for path in own[1:]:  # at selearn's size, too
        Figure((7, 3)).savefig(path, dpi=200)
    before = contents_of(*own)

    done = CliRunner().invoke(main, ["plot", str(folder)])
    assert (done.exit_code, done.stdout) == (0, f"{folder / 'report.selearn.html'}\n")
    assert "The new one is errors.selearn.png" in done.stderr
    Image.open(figures / "errors.selearn.png").verify()
    small_run(tmp_path, seeds=3)
    assert contents_of(*own) == before
    assert {*figures.glob("*.p??"), *folder.glob("*.html")} == set(own)


def test_a_copy_or_an_edit_of_a_drawing_is_the_users(tmp_path):
    folder = small_run(tmp_path)
    report = plot(folder)
    report.write_bytes(report.read_bytes().replace(b"</h1>", b"</h1><p>My notes</p>"))
    copy = Path(shutil.copy(folder / "figures" / "errors.png", folder / "figures" / "errors_2.png"))
    before = contents_of(report, copy)
    spare = plot(folder)
    assert contents_of(report, copy) == before and spare != report
    spare.write_text("mine too")
    with pytest.raises(InputError, match=r"report\.html and report\.selearn\.html"):
        plot(folder)


def test_drawings_of_the_first_release_are_kept_and_its_claims_checked(old_run):
    old = [old_run / "report.html", old_run / "figures" / "errors.png", old_run / "figures" / "errors.pdf"]
    before = contents_of(*old)
    assert plot(old_run) == old_run / "report.selearn.html"
    assert contents_of(*old) == before
    assert [claim.verdict for claim in check(old_run)] == ["holds"]


@pytest.mark.parametrize("absent", [[], ["trials.csv", "times.csv", "trials.sqlite"], ["run.json"]])
def test_a_folder_of_format_2_is_known_by_its_checksums(tmp_path, absent):
    folder = shutil.copytree(Path(__file__).parent / "plotted_by_0_2_0", tmp_path / "study")
    assert plot(folder) == folder / "report.html"
    shutil.copytree(Path(__file__).parent / "plotted_by_0_2_0", folder, dirs_exist_ok=True)
    shutil.rmtree(folder / "figures" / ".selearn")
    for name in absent:
        (folder / name).unlink()
    plot(small_run(tmp_path, seeds=3))
    assert {path.name for path in folder.glob("figures/*.p??")} == {"errors.png", "errors.pdf"}
    assert json.loads((folder / "run.json").read_text())["format_version"] == 3


@pytest.mark.parametrize("name", ["summary.csv", "run.json"])
def test_an_edited_file_of_format_2_is_kept(tmp_path, name):
    path = shutil.copytree(Path(__file__).parent / "plotted_by_0_2_0", tmp_path / "study") / name
    path.write_bytes(path.read_bytes().replace(b"DT", b"tree"))
    with pytest.raises(InputError, match=name):
        small_run(tmp_path)


@pytest.mark.skipif(not shutil.which("git") or not (ROOT / ".gitignore").exists(), reason="needs a checkout")
def test_results_reproduced_in_a_clone_on_another_machine_leave_the_tree_clean(tmp_path, monkeypatch):
    def git(folder, *words):
        words = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *words]
        return subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True).stdout

    first, clone = tmp_path / "first", tmp_path / "clone"
    plot(small_run(first / "results").parent)
    shutil.copy(ROOT / ".gitignore", first)
    for words in ["init"], ["add", "."], ["commit", "-m", "Add results"], ["clone", ".", clone]:
        git(first, *words)

    save = Figure.savefig

    def save_otherwise(figure, file, *, format, **options):
        options |= {"pil_kwargs": {"compress_level": 1}} if format == "png" else {}
        with matplotlib.rc_context({"pdf.compression": 1}):
            save(figure, file, format=format, **options)

    monkeypatch.setattr(Figure, "savefig", save_otherwise)
    monkeypatch.setattr(platform, "machine", lambda: "another")
    plot(small_run(clone / "results").parent)
    assert git(clone, "status", "--porcelain") == ""
    assert "another" in (clone / "results" / "study" / "environment.json").read_text()
    plot(small_run(clone / "results", seeds=3).parent)
    assert " M results/study/figures/errors.pdf" in git(clone, "status", "--porcelain")


@pytest.mark.parametrize("suffix", ["png", "pdf"])
def test_only_a_difference_that_can_be_seen_makes_another_drawing(tmp_path, suffix):
    def drawn(x=0.3, text="12", color="black"):
        figure, file = Figure((2, 1)), BytesIO()
        figure.text(x, 0.5, text, color=color)
        figure.savefig(file, format=suffix, metadata={"CreationDate": None})
        return file.getvalue()

    path = tmp_path / f"figure.{suffix}"
    path.write_bytes(drawn())
    assert plot_files.shows_drawing(path, drawn(x=0.3 + 1e-11))
    for other in drawn(x=0.32), drawn(text="21"), drawn(color="0.01"):
        assert not plot_files.shows_drawing(path, other)
    path.write_bytes(drawn()[:300])
    assert not plot_files.shows_drawing(path, drawn())


def write_font(path, letters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "triangle"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, letters), "triangle"))
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "triangle": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (900, 0), "triangle": (900, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("installed", [True, False])
def test_chinese_names_use_an_installed_font_or_get_one_message(tmp_path, monkeypatch, caplog, installed):
    write_font(tmp_path / "triangles.ttf", "决策树")
    (tmp_path / "damaged.ttf").write_text("no font")
    paths = [str(tmp_path / name) for name in ["damaged.ttf", *["triangles.ttf"] * installed]]
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    monkeypatch.setattr(fonts, "_with_fallbacks", fonts._with_fallbacks.__wrapped__)
    folder = small_run(tmp_path, title="树", learners={"决策树": {"kind": "tree"}})
    done = CliRunner().invoke(main, ["plot", str(folder)], catch_exceptions=False)
    assert done.exit_code == 0 and not caplog.records
    assert done.stderr.count("No installed font has") == (not installed)
    assert (b"Triangles" in (folder / "figures" / "errors.pdf").read_bytes()) == installed
