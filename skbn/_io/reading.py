"""What the readers of other tools' formats share."""

import math
import re
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from skbn._io.spelling import Notes
from skbn._kernels.jit import Array
from skbn._limits import MAX_PARENTS, check_size
from skbn._nodes.categorical import CategoricalNode

_MOST_PIECES = 64  # of one name


def refuse_kind(name: str, kind: str) -> str:
    article = "an" if kind.startswith(tuple("aeio")) else "a"
    return (
        f"{name!r} is {article} {kind} node, which skbn does not model. In the program that "
        "wrote the file, remove it or turn it into a chance node with a full table"
    )


def split_names(text: str, separator: str, known: Container[str]) -> list[str]:
    """Split at the pattern `separator`, but not within a `known` name: some go unquoted."""
    text = text.strip()
    if not text:
        return []
    pieces = re.split(f"({separator})", text, maxsplit=_MOST_PIECES * (MAX_PARENTS + 1))
    names, start = list[str](), 0
    while start < len(pieces) and len(names) <= MAX_PARENTS + 1:
        stops = range(min(len(pieces), start + 2 * _MOST_PIECES - 1), start, -2)
        stop = next((s for s in stops if "".join(pieces[start:s]).strip() in known), start + 1)
        names.append("".join(pieces[start:stop]).strip())
        start = stop + 1
    return names


def read_notes(properties: Iterable[str]) -> Notes:
    """Read properties of the form `key = value`."""
    pairs = (text.partition("=") for text in properties)
    return {key.strip(): value.strip().strip('"') for key, _, value in pairs}


def count_configs(name: str, parents: Sequence[str], states: Mapping[str, Sequence[str]]) -> int:
    """Return how many configurations the `parents` have, once they are known to be variables."""
    if len(parents) > MAX_PARENTS:
        raise ValueError(f"{name!r} must have at most {MAX_PARENTS} parents.")
    for parent in parents:
        if parent not in states:
            raise ValueError(f"{name!r} has the parent {parent!r}, which is not a variable.")
    return math.prod(len(states[parent]) for parent in parents)


def read_table(
    name: str, parents: Sequence[str], states: Mapping[str, Sequence[str]], numbers: str
) -> CategoricalNode:
    """Read a full table, in which the variable's own state changes fastest."""
    shape = count_configs(name, parents, states), len(states[name])
    return CategoricalNode(tuple(states[name]), tuple(parents), read_rows(name, shape, numbers))


def read_rows(name: str, shape: tuple[int, int], numbers: str) -> Array:
    n_wanted = math.prod(shape)
    if not n_wanted:
        raise ValueError(f"{name!r} or one of its parents has no states.")
    check_size(name, n_wanted)
    words = numbers.split(maxsplit=n_wanted)
    if len(words) != n_wanted:
        found = "more" if len(words) > n_wanted else len(words)
        raise ValueError(f"The table of {name!r} needs {n_wanted} values, but has {found}.")
    try:
        return np.fromiter(map(float, words), float, n_wanted).reshape(shape)
    except ValueError as error:
        raise ValueError(f"The table of {name!r} must hold numbers: {str(error)[:100]}.") from None
