"""Fonts that have all the letters of a picture, and the room that a text takes in them."""

from collections.abc import Iterable
from contextlib import suppress

from matplotlib import font_manager, rcParams
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

LINE_HEIGHT = 1.25  # in font sizes


def _find_missing(path: str, letters: set[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {letter for letter in letters if not font.get_char_index(ord(letter))}


def choose_families(texts: Iterable[str]) -> list[str]:
    """Return the user's font families, and then installed ones for the letters that those lack."""
    families = list(rcParams["font.family"])
    letters = {letter for text in texts for letter in text if letter.isprintable()}
    missing = _find_missing(font_manager.findfont(FontProperties()), letters)
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        is_regular = font.style == "normal" and font.weight == 400
        # "Last Resort" has every letter, as a placeholder.
        if missing and is_regular and not font.name.startswith("Last Resort"):
            with suppress(OSError, RuntimeError):  # a font that is gone, or not scalable
                still_missing = _find_missing(font.fname, missing)
                if still_missing != missing:
                    families.append(font.name)
                missing = still_missing
    return families


def measure_text(text: str, families: list[str], size: float) -> tuple[float, float]:
    """Return the width and height, in points."""
    font, lines = FontProperties(family=families, size=size), text.split("\n")
    widths = [text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines]
    return max(widths), LINE_HEIGHT * size * len(lines)
