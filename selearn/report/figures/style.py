"""How figures look: the report's own style, or a user's matplotlib style at a given width.

A figure is made at the size at which it will be printed, so its text has the size that the style asks for.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure

from selearn.errors import InputError, suggest
from selearn.report.figures.fonts import fonts_for, quiet_fonts

TEXT_SIZE = 8  # points, for which the lengths of the drawings are given
# Okabe and Ito's colour-blind safe palette, without its yellow, which is faint on white.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
_OWN = {
    "font.size": TEXT_SIZE,
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "figure.titlesize": "medium",
    "figure.titleweight": "bold",
    "grid.color": "0.92",
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "savefig.dpi": 200,
}
_WHATEVER_THE_STYLE = {
    # Names are users' text.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "savefig.bbox": "standard",  # cropping would change the width
}


@dataclass(frozen=True)
class Look:
    """The default is the look of the report."""

    style: dict[str, Any] = field(default_factory=dict)  # matplotlib's settings
    width: float | None = None  # inches
    is_for_paper: bool = False

    @property
    def colours(self) -> list[Any]:
        cycle = self.style.get("axes.prop_cycle")
        return (cycle.by_key().get("color") if cycle else None) or list(_COLOURS)

    @property
    def zoom(self) -> float:
        """How much larger the text is than the report's."""
        return self.style.get("font.size", TEXT_SIZE) / TEXT_SIZE

    def size(self, points: float) -> float:
        """For text that the report sets a little larger or smaller. In a paper, the style alone decides."""
        return TEXT_SIZE * self.zoom if self.is_for_paper else points

    def settings(self, text: str) -> dict[str, Any]:
        """All that differ from matplotlib's defaults, with fonts for the letters of this text."""
        families = [*self.style.get("font.family", ()), *fonts_for(text).families]
        return _OWN | self.style | _WHATEVER_THE_STYLE | {"font.family": families}

    def notes(self) -> Iterator[str]:
        """On what the style asks for and cannot have."""
        if self.style.get("text.usetex"):
            yield "The style's text.usetex is not used, so that names stay text. Its fonts and sizes are."
        families = self.style.get("font.family", ())
        with applied(self.settings("")):
            if families and not any(map(_is_installed, families)):
                wanted = self.style.get(f"font.{families[0]}", families)[0]
                yield f"matplotlib finds no font {wanted!r}, so the figures use its own."


def look_for_paper(style: str | PathLike[str] | None, width: float | None) -> Look:
    settings = {} if style is None else _read_style(Path(style))
    if width is None and "figure.figsize" in settings:
        width = settings["figure.figsize"][0]
    return Look(settings, width, is_for_paper=True)


def _read_style(path: Path) -> dict[str, Any]:
    if not path.is_file():
        if str(path) in matplotlib.style.library:
            return _as_dict(matplotlib.style.library[str(path)])
        advice = "" if path.suffix else suggest(path, matplotlib.style.available)
        raise InputError(f"{path} is neither a file nor a style of matplotlib's. {advice}".strip(), "style")
    try:
        return _as_dict(matplotlib.rc_params_from_file(path, fail_on_error=True, use_default_template=False))
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} is no matplotlib style: {error}", "style") from None


def _as_dict(settings: matplotlib.RcParams) -> dict[str, Any]:
    return {str(key): value for key, value in settings.items()}


def _is_installed(family: str) -> bool:
    try:
        font_manager.findfont(font_manager.FontProperties(family=[family]), fallback_to_default=False)
    except ValueError:
        return False
    return True


@contextmanager
def applied(settings: dict[str, Any]) -> Iterator[None]:
    with matplotlib.style.context(["default", settings]), quiet_fonts():
        yield


class StyledFigure(Figure):
    """Keeps its style. matplotlib makes ticks and looks for fonts only when it draws, which may be later."""

    settings: dict[str, Any] = {}  # noqa: RUF012  # replaced, and never changed

    def draw(self, renderer: Any) -> None:
        with applied(self.settings):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with applied(self.settings):
            super().savefig(*arguments, **keywords)
