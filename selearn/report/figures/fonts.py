"""Users' names in figures: finding fonts for letters that matplotlib's own lacks, and fitting long names."""

import logging
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FaceFlags, FT2Font
from rich.cells import cell_len

from selearn.data.text import printable

_FAMILY = "DejaVu Sans"


class Fonts(NamedTuple):
    families: list[str]  # matplotlib takes each letter from the first of these that has it
    missing: frozenset[str]  # the letters that none has


def fonts_for(text: str) -> Fonts:
    own = font_manager.get_font(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
    return _with_fallbacks(_lacking(own, frozenset(printable(text))))


@contextmanager
def quiet_fonts() -> Iterator[None]:
    """Hide matplotlib's warning for each missing letter, and its notes on fonts that have no bold face."""
    loggers = [logging.getLogger(name) for name in ("matplotlib.font_manager", "fontTools")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", r"Glyph \d+ .* missing from|Matplotlib currently does not support"
            )
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@lru_cache
def _with_fallbacks(letters: frozenset[str]) -> Fonts:
    families = [_FAMILY]
    if letters:
        # One font for a whole name looks best, so those that have most of the letters come first.
        ranked = sorted((len(_lacking(font, letters)), rank, path) for rank, path, font in _installed())
        for _, _, path in ranked:
            font = FT2Font(path)
            if (rest := _lacking(font, letters)) != letters:
                font_manager.fontManager.addfont(path)  # it may be newer than matplotlib's list
                families.append(font.family_name)
                letters = rest
    return Fonts(families, letters)


def _installed() -> Iterator[tuple[tuple[bool, bool], str, FT2Font]]:
    """Each font that can be drawn, after a key that puts plain ones without serifs first."""
    for path in font_manager.findSystemFonts():
        with suppress(OSError, RuntimeError):  # a damaged font
            font = FT2Font(path)
            # Last Resort has a box for every letter, and fonts of coloured emoji have no outlines.
            if font.scalable and FaceFlags.COLOR not in font.face_flags and "Resort" not in font.family_name:
                yield (font.style_name != "Regular", "Sans" not in font.family_name), path, font


def _lacking(font: FT2Font, letters: frozenset[str]) -> frozenset[str]:
    return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))


def fitted(text: str, width: int, lines: int = 2) -> str:
    """Too long a text loses its middle, since similar names tend to differ at their ends."""
    text = printable(text)
    if cell_len(text) > len(text):  # a Chinese letter is as wide as two Latin ones
        width = width * len(text) // cell_len(text)
    half = width * lines // 2
    return textwrap.fill(text if len(text) <= 2 * half else f"{text[:half]}…{text[1 - half :]}", width)
