"""`selearn plot` beside a user's own files, and with names that matplotlib's font lacks."""

import os
import shutil
from pathlib import Path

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
from selearn.report.figures import fonts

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
    assert {*figures.iterdir(), *folder.glob("*.html")} == set(own)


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


def test_drawings_of_the_first_release_are_replaced_and_its_claims_checked(old_run):
    figures = old_run / "figures"
    ours = [old_run / "report.html", figures / "errors.png", figures / "errors.pdf"]
    for name in "errors_2024.png", "comparison.png", "comparison.pdf":
        shutil.copy(figures / f"errors{Path(name).suffix}", figures / name)
    before = contents_of(*ours)
    assert plot(old_run) == ours[0]
    assert not set(contents_of(*ours)) & set(before)
    assert sorted(os.listdir(figures)) == ["errors.pdf", "errors.png", "errors_2024.png"]
    assert [claim.verdict for claim in check(old_run)] == ["holds"]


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
