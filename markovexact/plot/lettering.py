"""Users' text in figures: drawn as typed, never as mathtext, and in an installed font that has its letters."""

import textwrap
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from markovexact.arrays import Floats

LINE_HEIGHT = 1.25


def as_typed(*texts: str) -> dict[str, Any]:
    """The Matplotlib text properties under which these texts appear as they are."""
    usual = font_manager.get_font(font_manager.findfont(FontProperties()))
    missing = sorted(letter for letter in set().union(*texts) - {"\n"} if not usual.get_char_index(ord(letter)))
    return {"parse_math": False, "usetex": False, "fontfamily": [*rcParams["font.family"], *_fallbacks(missing)]}


def _fallbacks(letters: Iterable[str]) -> list[str]:
    chosen: list[str] = []
    for letter in letters:
        if not any(_covers(path, letter) for path in chosen):
            chosen += [path] if (path := _font_with(letter)) else []
    return list(map(_family, chosen))


@cache
def _font_with(letter: str) -> str | None:
    return next((path for path in _installed() if _covers(path, letter)), None)


@cache
def _installed() -> list[str]:
    """Font files, plain sans faces first. Matplotlib's own list may be older than the newest font."""

    def preference(path: str) -> tuple[bool, bool, str]:
        name = path.lower()
        return any(style in name for style in ("bold", "italic", "oblique", "mono")), "sans" not in name, name

    return sorted([font_manager.findfont("DejaVu Sans"), *font_manager.findSystemFonts()], key=preference)


def _covers(path: str, letter: str) -> bool:
    with suppress(RuntimeError, OSError):  # Matplotlib cannot draw with some fonts, such as bitmap emoji
        font = FT2Font(path)
        return bool(font.scalable and font.get_char_index(ord(letter)))
    return False


@cache
def _family(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return str(FT2Font(path).family_name)


def extent(text: str, size: float) -> Floats:
    """The width and the height of a text, in points."""
    font, lines = FontProperties(family=as_typed(text)["fontfamily"], size=size), text.split("\n")
    widths = [text_to_path.get_text_width_height_descent(line, font, False)[0] if line else 0 for line in lines]
    return np.array([max(widths), LINE_HEIGHT * size * len(lines)])


def wrapped(label: str, width: int) -> str:
    """A label on a few short lines."""
    return label if len(label) <= width else "\n".join(textwrap.wrap(label, width))


class ScaledText(Text):
    """Centred text whose size is in data units, so that a drawing keeps its proportions in axes of any size."""

    def __init__(self, position: Any, text: str, size: float, **style: Any) -> None:
        super().__init__(position[0], position[1], text, ha="center", va="center", in_layout=False, zorder=5)
        self.set(fontsize=size, **as_typed(text), **style)
        self.natural_size = size

    def draw(self, renderer: RendererBase) -> None:
        origin, corner = self.get_transform().transform([(0, 0), (1, 1)])
        points = np.abs(corner - origin).min() / renderer.points_to_pixels(1.0)
        self.get_fontproperties().set_size(self.natural_size * points)
        super().draw(renderer)
