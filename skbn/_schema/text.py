"""Text as people type it: placeholders for a missing value, and spellings of one word."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

from skbn._schema.cells import Cells
from skbn._validation import warn
from skbn.exceptions import SpellingWarning

NUMBER_TEXT = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?\s*", re.ASCII)
# "None" and "NA" are left out: they are often real states.
_PLACEHOLDERS = {"", "?", ".", "n/a", "#n/a", "nan", "<na>", "null"}
_SHORTEST_WORD = 3  # letters; in shorter codes, such as Mm and mm, the case often has a meaning


def is_placeholder(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in _PLACEHOLDERS


def drop_placeholders(cells: Cells) -> Cells:
    """Return the same object if it has none."""
    if cells.dtype.kind in "biuf" or not any(map(is_placeholder, cells.distinct)):
        return cells
    return cells.relabel([None if is_placeholder(value) else value for value in cells.distinct])


def normalise(value: Any) -> str:
    """Return its text in one Unicode form, with single spaces, and no full stop after a word."""
    if (text := str(value)).isascii() and text.isalnum():  # as most states are
        return text
    text = unicodedata.normalize("NFKC", text).replace("\ufeff", "").replace("\u200b", "")
    text = " ".join(text.split())
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def are_one_word(texts: set[str]) -> bool:
    """Say whether normalised texts are one word, in its usual casings."""
    if len(texts) == 1:
        return True
    lower = min(texts).lower()
    if len({text.casefold() for text in texts}) > 1:
        return False
    letters = [letter for letter in lower if letter.isalpha()]
    is_word = lower == "no" or (len(letters) >= _SHORTEST_WORD and len(set(letters)) > 1)
    casings = {form for text in texts for form in (text.lower(), text.upper())}
    return is_word and texts <= casings | {lower.title(), lower.capitalize()}


def merge_spellings(name: Hashable, cells: Cells) -> Cells:
    """Give all spellings of a word the commonest one. Return the same object if none changes."""
    if cells.dtype.kind in "biuf":
        return cells
    texts, groups = list(map(normalise, cells.distinct)), defaultdict(list)
    for place, text in enumerate(texts):
        groups[text.casefold()].append(place)
    labels, doubtful = list(map(_trim, cells.distinct)), []
    shared = [group for group in groups.values() if len(group) > 1]
    counts = cells.tally().tolist() if shared else []
    for group in shared:
        casings = {texts[place] for place in group}
        is_one = are_one_word(casings)
        if not is_one:
            doubtful.append(sorted(casings))
        for merged in [group] if is_one else [[p for p in group if texts[p] == c] for c in casings]:
            votes = Counter[Any]()
            for place in merged:
                votes[labels[place]] += counts[place]
            winner = max(votes, key=lambda label: (votes[label], repr(label)))
            for place in merged:
                labels[place] = winner
    if doubtful:
        warn(
            f"Column {name!r} has values that differ only in case: "
            f"{', '.join(map(str, doubtful[:5]))}. Each counts as a state of its own. If that is "
            "right, give the column the 'category' dtype, and otherwise spell them alike.",
            SpellingWarning,
        )
    return cells if labels == cells.distinct else cells.relabel(labels)


def _trim(value: Any) -> Any:
    return unicodedata.normalize("NFC", value).strip() if isinstance(value, str) else value
