"""Reading Hugin's NET language, with its discrete and its conditional Gaussian nodes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skbn._io import reading
from skbn._io.readings import Saved
from skbn._io.spelling import Spelled, restore
from skbn._limits import check_size
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import check_edge
from skbn._nodes.linear_gaussian import GaussianNode, list_configurations

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = re.compile(rf'({_STRING})|(?:%|//)[^\n]*+|(")')
_HEAD = re.compile(r"\s*+([^{};=]++)\{")
_WITHIN_BIN = r";(?=[-+.\de]++[\[\]])"  # pyAgrum leaves a state such as [0;1[ unquoted
_ATTRIBUTE = re.compile(rf'\s*+([\w.]++)\s*+=((?:[^;"{{}}]++|{_STRING}|{_WITHIN_BIN})*+);')
_CLOSING, _END = re.compile(r"\s*+\}\s*+;?"), re.compile(r"\s*+\Z")
_NODE = re.compile(r"((?:discrete\s+|continuous\s+)?)(node|decision|utility|function)\s+(.+)", re.S)
_UNROLLED = re.compile(r"\s*+(instance|temporal)\b")
_POTENTIAL = re.compile(r"potential\s*\((.*)\)", re.S)
_ITEM = re.compile(rf'{_STRING}|[^\s",]++')
_NORMAL = re.compile(r"normal\s*+\(([^(),]*+),([^(),]*+)\)")
_NUMBER = r"(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_TERM = re.compile(rf"\s*+((?:[-+]\s*+)*+)(?:({_NUMBER})(?:\s*+\*\s*+(\w++))?|(\w++))\s*+")


class _Section(NamedTuple):
    head: str  # what stands before the brace
    attributes: dict[str, str]


def read_net(text: str) -> Saved:
    states, notes, potentials = dict[str, list[str]](), dict[str, dict[str, str]](), []
    for head, attributes in _list_blocks(text):
        if node := _NODE.fullmatch(head):
            modifier, kind, name = node.groups()
            if kind != "node":
                raise ValueError(f"{reading.refuse_kind(name, kind)}.")
            if name in notes:
                raise ValueError(f"{name!r} is declared twice.")
            notes[name] = {key: value.strip('"') for key, value in attributes.items()}
            if modifier.strip() != "continuous":
                states[name] = _read_states(name, attributes)
        elif potential := _POTENTIAL.fullmatch(head):
            potentials.append(_Section(potential[1], attributes))
        elif head != "net" and not head.startswith("class"):
            raise ValueError(f"skbn reads nodes and potentials, but not the block {head[:60]!r}.")
    tables, n_entries = dict[str, CategoricalNode | GaussianNode](), 0
    for family, attributes in potentials:
        name, _, given = (part.strip() for part in family.partition("|"))
        parents = reading.split_names(given, r"\s+", notes)
        if name not in notes:
            raise ValueError(f"{name[:60]!r} has a potential, but is not a declared node.")
        if name in tables:
            raise ValueError(f"{name!r} has a second potential.")
        tables[name] = _read_potential(name, parents, attributes, states, notes)
        n_entries += tables[name].size
        check_size(name, n_entries)
    for name in notes:
        if name not in tables:
            raise ValueError(f"{name!r} has no potential; the file may be truncated.")
    return restore(Spelled({name: tables[name] for name in notes}, notes))


def _list_blocks(text: str) -> Iterator[_Section]:
    """Yield each block as it closes. Only a class holds other blocks."""

    def error(problem: str, offset: int) -> ValueError:
        line = text.count("\n", 0, len(text) - len(text[offset:].lstrip())) + 1
        return ValueError(f"Line {line}: {problem}.")

    def drop_comment(match: re.Match[str]) -> str:
        if match[2] or "\n" in match[0]:
            spilling.append(match.start())
        if match[2]:  # a lost mark has shifted all later ones
            raise error("a quotation is never closed", spilling[0])
        return match[1] or ""

    text, spilling = re.sub(r"\r\n?", "\n", text), list[int]()
    text = _COMMENT.sub(drop_comment, text)
    unclosed, offset = list[_Section](), 0
    while unclosed or not _END.match(text, offset):
        may_open = not unclosed or (len(unclosed) == 1 and unclosed[0].head.startswith("class"))
        if match := _ATTRIBUTE.match(text, offset):
            if unclosed:
                if match[1] in ("states", "data") and match[1] in unclosed[-1].attributes:
                    raise error(f"{match[1]!r} is given twice", offset)
                unclosed[-1].attributes[match[1]] = match[2].strip()
        elif unclosed and (match := _CLOSING.match(text, offset)):
            yield unclosed.pop()
        elif match := _UNROLLED.match(text, offset):
            kind = "temporal nodes" if match[1] == "temporal" else "instances of other networks"
            raise error(f"skbn does not model {kind}; unroll the network in Hugin", offset)
        elif may_open and (match := _HEAD.match(text, offset)):
            unclosed.append(_Section(match[1].strip(), {}))
        else:
            rest = text[offset : offset + 1000].strip()
            raise error(f"the file is truncated or damaged at {rest[:40]!r}", offset)
        offset = match.end()


def _read_list(value: str) -> list[str]:
    def unescape(match: re.Match[str]) -> str:
        return "\n" if match[1] == "n" else match[1]

    items = _ITEM.findall(value.removeprefix("(").removesuffix(")"))
    return [
        re.sub(r'\\(["\\n])', unescape, item[1:-1]) if item[0] == '"' else item for item in items
    ]


def _read_states(name: str, attributes: Mapping[str, str]) -> list[str]:
    labels = _read_list(attributes.get("states", ""))
    if any(labels) or "state_values" not in attributes:
        if not labels:
            raise ValueError(f"{name!r} has no states.")
        return labels
    values = _read_list(attributes["state_values"])  # a numeric node needs no labels
    if attributes.get("subtype") == "interval":
        return [f"{low} - {high}" for low, high in pairwise(values)]
    return values


def _read_potential(
    name: str,
    parents: list[str],
    attributes: Mapping[str, str],
    states: Mapping[str, Sequence[str]],
    nodes: Mapping[str, object],
) -> CategoricalNode | GaussianNode:
    if "data" not in attributes and (name not in states or "model_data" in attributes):
        held = "an expression in place of" if "model_data" in attributes else "no"
        raise ValueError(f"The potential of {name!r} has {held} data. skbn needs the full table.")
    regressors = [parent for parent in parents if parent in nodes and parent not in states]
    given = [parent for parent in parents if parent not in regressors]
    if name not in states:
        return _read_normals(name, given, regressors, states, attributes["data"])
    if regressors:
        check_edge(regressors[0], name, {regressors[0]: GaussianNode, name: CategoricalNode})
    if "data" not in attributes:  # rows of zeros are made uniform, with a warning
        shape = reading.count_configs(name, parents, states), len(states[name])
        check_size(name, shape[0] * shape[1])
        return CategoricalNode(tuple(states[name]), tuple(parents), np.zeros(shape))
    numbers = attributes["data"].replace("(", " ").replace(")", " ")
    table = reading.read_table(name, parents, states, numbers)
    # Hugin takes any weights, such as counts, and scales each row.
    with np.errstate(all="ignore"):
        sums = table.probabilities.sum(axis=1, keepdims=True)
    is_scaled = np.isfinite(sums) & (sums > 0) & (np.abs(sums - 1) > 1e-9)
    return replace(table, probabilities=table.probabilities / np.where(is_scaled, sums, 1))


def _read_normals(
    name: str,
    given: list[str],
    regressors: list[str],
    states: Mapping[str, Sequence[str]],
    data: str,
) -> GaussianNode:
    n_configs = reading.count_configs(name, given, states)
    check_size(name, n_configs * (len(regressors) + 2))
    normals = _NORMAL.findall(data)
    if len(normals) != n_configs or re.search(r"[^\s()]", _NORMAL.sub("", data)):
        raise ValueError(f"The data of {name!r} must be {n_configs} times normal(mean, variance).")
    regressions = [
        [*_read_sum(name, mean, regressors), *_read_sum(name, variance, [])]
        for mean, variance in normals
    ]
    shape = [len(states[parent]) for parent in given]
    listed = list_configurations(name, shape, len(regressors) + 2).T[:-1]
    return GaussianNode(tuple(given), tuple(regressors), np.array(regressions), listed)


def _read_sum(name: str, text: str, regressors: list[str]) -> list[float]:
    """Return the constant and each regressor's factor in a sum such as `2.5 - 4 * x`."""
    factors, offset = dict.fromkeys([None, *regressors], 0.0), 0
    while offset == 0 or offset < len(text):
        term = _TERM.match(text, offset)
        if not term or (offset and not term[1]) or (term[3] or term[4]) not in factors:
            raise ValueError(
                f"The potential of {name!r} has {text.strip()[:60]!r}. A mean must be linear in "
                "the continuous parents, and a variance must be a number."
            )
        signs, number, factored, bare = term.groups()
        factors[factored or bare] += (-1) ** signs.count("-") * float(number or 1)
        offset = term.end()
    return list(factors.values())
