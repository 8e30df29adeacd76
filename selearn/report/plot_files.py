"""The files that `selearn plot` writes.

A figure is left as it is while it shows the same drawing, since its bytes differ between machines: they
compress differently, and their floats differ in the last bits.
"""

import re
import zlib
from collections.abc import Collection
from io import BytesIO
from pathlib import Path

import numpy as np

from selearn.data.files import Output
from selearn.errors import InputError
from selearn.report.migration import has_true_stamp

FIGURES_FOLDER, REPORT_FILE = "figures", "report.html"
PAPER_FOLDER = f"{FIGURES_FOLDER}/paper"  # for figures in a user's style, which the report does not show
_PDF_STREAM = re.compile(rb"stream\n(.*?)\nendstream\nendobj\n(?:\d+ 0 obj\n\d+\nendobj\n)?", re.DOTALL)
_PDF_BOOKKEEPING = re.compile(
    rb"/Length\s+\d+|/(?:Creator|Producer)\s+\([^)]*\)|\nxref\n[\d\sfn]+|startxref\s+\d+"
)
_PDF_NUMBER = re.compile(rb"(-?\d+(?:\.\d+)?)")
_PDF_TOLERANCE = 1e-4  # of a point, or of a colour's range


def write_drawing(path: Path, contents: bytes) -> Path:
    """Write to `path`, or beside it if a user's file is there. Return where the drawing is."""
    for place in (path, _spare(path)):
        output = _output(place)
        is_shown = shows_drawing(place, contents)
        if output.is_replaceable():
            output.write(place.read_bytes() if is_shown else contents)
            return place
        if is_shown:  # and it stays the user's
            return place
    raise InputError(
        f"{path} and {place.name} are not as selearn wrote them, so they are not replaced. Move one away."
    )


def shows_drawing(path: Path, contents: bytes) -> bool:
    """Whether the file has these contents, but for differences that cannot be seen."""
    try:
        earlier = path.read_bytes()
        if earlier == contents:
            return True
        if path.suffix == ".png":
            return np.array_equal(_pixels(earlier), _pixels(contents))
        return path.suffix == ".pdf" and _is_same_pdf(earlier, contents)
    except (OSError, ValueError, SyntaxError, zlib.error):  # Pillow raises SyntaxError for a damaged PNG
        return False


def drawings_in(run_folder: Path) -> list[Path]:
    """The files that may be drawings, whoever wrote them."""
    figures = [*_figures_in(run_folder / FIGURES_FOLDER), *_figures_in(run_folder / PAPER_FOLDER)]
    return [*figures, *_reports_in(run_folder)]


def remove_drawings(run_folder: Path) -> None:
    """Remove what was drawn from a run's earlier results, since it would pass for the new ones."""
    _remove([*drawings_in(run_folder), *_reports_in(run_folder.parent)])


def remove_figures(folder: Path, keep: Collection[Path]) -> None:
    _remove(_figures_in(folder), keep)


def remove_reports(folder: Path, keep: Collection[Path]) -> None:
    _remove(_reports_in(folder), keep)


def _figures_in(folder: Path) -> list[Path]:
    return [*folder.glob("*.png"), *folder.glob("*.pdf")]


def _reports_in(folder: Path) -> list[Path]:
    return [folder / REPORT_FILE, _spare(folder / REPORT_FILE)]


def _remove(paths: list[Path], keep: Collection[Path] = ()) -> None:
    for path in paths:
        if path not in keep:
            _output(path).remove()


def _output(path: Path) -> Output:
    return Output(path, "drawing", advice="Move it away.", proof=has_true_stamp)


def _spare(path: Path) -> Path:
    return path.with_suffix(f".selearn{path.suffix}")


def _pixels(png: bytes) -> np.ndarray:
    from matplotlib.image import imread

    return imread(BytesIO(png), format="png")


def _is_same_pdf(first: bytes, second: bytes) -> bool:
    one, other = _pdf_parts(first), _pdf_parts(second)
    return one[::2] == other[::2] and np.allclose(
        list(map(float, one[1::2])), list(map(float, other[1::2])), rtol=0, atol=_PDF_TOLERANCE
    )


def _pdf_parts(pdf: bytes) -> list[bytes]:
    """Text and numbers in turn, of a PDF as matplotlib lays it out, without its lengths and offsets."""
    pieces = _PDF_STREAM.split(pdf)
    pieces[::2] = [b" ".join(_PDF_BOOKKEEPING.sub(b"", objects).split()) for objects in pieces[::2]]
    pieces[1::2] = map(zlib.decompress, pieces[1::2])
    return _PDF_NUMBER.split(b"\n".join(pieces))
