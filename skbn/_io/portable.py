"""Names that pgmpy, pyAgrum, bnlearn, Hugin and GeNIe all read, and stand-ins for the rest."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")
_KEYWORDS = re.compile(
    "class|continuous|data|decision|default|discrete|function|instance|label|name|net|network|"
    "normal|potential|probability|property|states|table|temporal|type|utility|variable|.*node"
)
# pgmpy takes `table1` for a row of numbers, and `defaulted` too.
_MISREAD_IN_NAMES = re.compile(r"(table|default)[\deE]")
_SIGNS = {"<=": "le", ">=": "ge", "≤": "le", "≥": "ge", "<": "lt", ">": "gt", "+": "plus"}
_SIGNS |= {"%": "pct"}


def is_identifier(text: str) -> bool:
    return _IDENTIFIER.fullmatch(text) is not None and not _KEYWORDS.fullmatch(text)


def is_portable_name(text: str) -> bool:
    return is_identifier(text) and not _MISREAD_IN_NAMES.search(text)


def is_portable_state(text: str) -> bool:
    return is_portable_name(text) or _WHOLE_NUMBER.fullmatch(text) is not None


def _describe(value: Any) -> str:
    if not isinstance(value, pd.Interval) or not isinstance(value.left, int | float):
        return str(value)
    if value.left == -math.inf:
        return f"{'up to' if value.closed_right else 'below'} {value.right:.12g}"
    start = f"{'from' if value.closed_left else 'over'} {value.left:.12g}"
    return start if value.right == math.inf else f"{start} to {value.right:.12g}"


def _simplify(value: Any, prefix: str) -> str:
    text = re.sub(r"(?<![\w.])-(?=[\d.])", " minus ", _describe(value))
    for sign, word in _SIGNS.items():
        text = text.replace(sign, f" {word} ")
    unaccented = unicodedata.normalize("NFKD", text.replace("ß", "ss")).encode("ascii", "ignore")
    word = "_".join(re.findall(r"[A-Za-z0-9]+", unaccented.decode()))
    word = _MISREAD_IN_NAMES.sub(lambda match: f"{match[1]}_{match[0][-1]}", word)
    if _KEYWORDS.fullmatch(word):
        word += "_"
    return word if word[:1].isalpha() else prefix + word


def choose_labels(
    values: Sequence[Any], is_kept: Callable[[str], bool], prefix: str, fold: Callable[[str], str]
) -> list[str]:
    """Return the text of each value that `is_kept`, and for any other a portable stand-in.

    No two are equal after `fold`. A stand-in that would not start with a letter gets `prefix`.
    """
    labels, taken = dict[int, str](), set[str]()
    for place, text in enumerate(map(str, values)):
        if is_kept(text) and fold(text) not in taken:
            labels[place] = text
            taken.add(fold(text))
    for place, value in enumerate(values):
        if place not in labels:
            label = _simplify(value, prefix)
            while label == prefix or fold(label) in taken:
                label += f"_{place + 1}"
            labels[place] = label
            taken.add(fold(label))
    return [labels[place] for place in range(len(values))]
