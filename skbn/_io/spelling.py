"""Networks as other tools' formats hold them: all in text, with notes that bring the rest back.

The notes go into each format's properties of a variable, which other programs pass over.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from skbn._data.bins import Bins
from skbn._io import portable
from skbn._io.readings import Saved, label_bins, read_reading, write_reading
from skbn._nodes.base import Definition, Node
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import check_definition, select
from skbn._schema.reading import Readings, list_intervals
from skbn._validation import quote_some, warn
from skbn.exceptions import PortabilityWarning

Notes = dict[str, str]  # values hold only letters, digits, spaces and `%+-.:_~`
_NAME, _STATES = "skbn_name", "skbn_states"  # pairs of a stand-in and what it stands for
_BINS = "skbn_edges", "skbn_quantiles", "skbn_whole"
_PIECES = "skbn_pieces"
_PREFIX = "skbn_"  # of each field of a column's reading
_MISSING = "skbn_missing"  # the state that stands for a missing value
_FILLER = "skbn_filler"  # marks a constant whose second state is only for other programs
NEGLIGIBLE = 1e-6  # a probability this far below zero is the rounding of single precision


class Alphabet(NamedTuple):
    """Which texts a format can hold as they are."""

    holds_name: Callable[[str], bool]
    holds_state: Callable[[str], bool]


class Spelled(NamedTuple):
    definition: Mapping[Any, Any]  # all its names and states are text
    notes: Mapping[str, Notes]


def spell(
    definition: Definition, readings: Readings, alphabet: Alphabet, portable_names: bool
) -> Spelled:
    def is_name_kept(text: str) -> bool:
        return alphabet.holds_name(text) and (not portable_names or portable.is_portable_name(text))

    def is_state_kept(text: str) -> bool:
        return alphabet.holds_state(text) and (
            not portable_names or portable.is_portable_state(text)
        )

    nodes = list(definition)
    _check_distinct(nodes, "the variables")
    fold = str.lower if portable_names else str  # pgmpy takes `x` for `X`
    names = dict(zip(nodes, portable.choose_labels(nodes, is_name_kept, "v", fold), strict=True))
    spelled, notes = dict[str, Any](), dict[str, Notes]()
    for node, distribution in label_bins(definition, readings).items():
        name = names[node]
        notes[name] = _note_stand_ins(_NAME, [name], [node])
        plain = readings[node]._replace(dtype=None, grid=None, relations=())  # only JSON has these
        for key, value in write_reading(plain).items():
            notes[name][_PREFIX + key] = quote(str(value), safe="")
        if isinstance(distribution, CategoricalNode):
            named = [state for state in distribution.states if state is not None]
            _check_distinct(named, f"the states of {node!r}")
            states = portable.choose_labels(distribution.states, is_state_kept, "s", str)
            notes[name] |= _note_stand_ins(_STATES, states, distribution.states)
            notes[name] |= _note_bins(distribution.bins)
            if None in distribution.states:
                notes[name][_MISSING] = states[distribution.states.index(None)]
            distribution = replace(distribution, states=tuple(states))
        spelled[name] = distribution.rename(names)
    if portable_names:
        for name in _list_leaves(spelled):
            if isinstance(spelled[name], CategoricalNode) and len(spelled[name].states) == 1:
                spelled[name], notes[name][_FILLER] = _add_filler(spelled[name]), "1"
    _warn_of_constants(spelled)
    return Spelled(spelled, notes)


def restore(spelled: Spelled) -> Saved:
    """Undo `spell`, except that names and states stay text, and check the network."""
    names = {
        name: _read_stand_ins(spelled.notes[name], _NAME).get(name, name)
        for name in spelled.definition
    }
    leaves = _list_leaves(spelled.definition)
    definition, unfilled = dict[Hashable, Node](), []
    for name, distribution in spelled.definition.items():
        if names[name] in definition:
            raise ValueError(f"{names[name]!r} is declared twice.")
        if isinstance(distribution, CategoricalNode):
            if _FILLER in spelled.notes[name] and name in leaves:
                distribution = _drop_filler(distribution)
            distribution = _restore_states(names[name], distribution, spelled.notes[name])
            rows = distribution.probabilities
            rows = np.where((rows < 0) & (rows > -NEGLIGIBLE), 0.0, rows)
            if (is_empty := ~rows.any(axis=1)).any() and rows.size:
                rows[is_empty] = 1 / rows.shape[1]
                unfilled.append(names[name])
            distribution = replace(distribution, probabilities=rows)
        definition[names[name]] = distribution.rename(names)
    checked = check_definition(definition)
    if unfilled:
        warn(
            "The file gives no probabilities, or only zeros, for some rows of "
            f"{quote_some(unfilled)}. In those rows all states are equally likely.",
            PortabilityWarning,
        )
    readings = {}
    for name in spelled.definition:
        notes = spelled.notes[name]
        given = {
            key: unquote(notes[_PREFIX + key])
            for key in ("dtype", "step")
            if _PREFIX + key in notes
        }
        fields = {"pooled": _PREFIX + "pooled" in notes, **given}
        readings[names[name]] = read_reading(names[name], fields, checked)
    return checked, readings


def get_shown_name(spelled: Spelled, name: str) -> str:
    return _read_stand_ins(spelled.notes[name], _NAME).get(name, name)


def warn_unless_portable(spelled: Spelled, format_name: str) -> None:
    discrete = select(spelled.definition, CategoricalNode)
    names = list(spelled.definition)
    kept = portable.choose_labels(names, portable.is_portable_name, "v", str.lower)
    awkward = [name for name, label in zip(names, kept, strict=True) if name != label]
    for node in discrete.values():
        awkward += [state for state in node.states if not portable.is_portable_state(state)]
    if awkward:
        warn(
            f"skbn reads this {format_name} file back, but pgmpy, pyAgrum or bnlearn may fail on "
            f"names such as {', '.join(map(repr, awkward[:3]))}. For them, leave "
            "portable_names true.",
            PortabilityWarning,
        )


def _list_leaves(definition: Mapping[Any, Node]) -> set[Any]:
    return set(definition) - {parent for node in definition.values() for parent in node.parents}


def _add_filler(node: CategoricalNode) -> CategoricalNode:
    """Other programs need two states, so a constant gets one that never occurs."""
    states = (*node.states, f"not_{node.states[0]}")
    return replace(node, states=states, probabilities=np.pad(node.probabilities, ((0, 0), (0, 1))))


def _drop_filler(node: CategoricalNode) -> CategoricalNode:
    if len(node.states) != 2 or node.probabilities[:, 1:].any():  # somebody has made use of it
        return node
    return replace(node, states=node.states[:1], probabilities=node.probabilities[:, :1])


def _warn_of_constants(definition: Mapping[Any, Node]) -> None:
    discrete = select(definition, CategoricalNode)
    if constant := [name for name, node in discrete.items() if len(node.states) == 1]:
        warn(
            f"{constant[0]!r} has one state. pyAgrum and GeNIe refuse such a variable, and bnlearn "
            "drops it. For them, give it no children, and leave portable_names true.",
            PortabilityWarning,
        )


def _check_distinct(values: Sequence[Any], what: str) -> None:
    texts = list(map(str, values))
    if len(set(texts)) < len(texts):
        raise ValueError(
            f"This format holds only text, so it cannot tell apart {what}: {texts[:20]}. Use JSON."
        )


def _note_stand_ins(key: str, labels: Sequence[str], values: Sequence[Any]) -> Notes:
    pairs = zip(labels, map(str, values), strict=True)
    changed = [f"{label}:{quote(text, safe='')}" for label, text in pairs if label != text]
    return {key: " ".join(changed)} if changed else {}


def _read_stand_ins(notes: Notes, key: str) -> dict[str, str]:
    """They are pairs, so that what has been renamed in another program keeps its new name."""
    pairs = (pair.partition(":") for pair in notes.get(key, "").split())
    return {label: unquote(text) for label, _, text in pairs}


def _note_bins(bins: Bins | None) -> Notes:
    if bins is None:
        return {}
    fields = bins.edges.tolist(), bins.quantiles.ravel().tolist(), [int(bins.whole)]
    notes = dict(zip(_BINS, fields, strict=True))
    if bins.pieces is not None:
        notes[_PIECES] = bins.pieces.ravel().tolist()
    return {key: " ".join(map(repr, numbers)) for key, numbers in notes.items()}


def _restore_states(name: str, node: CategoricalNode, notes: Notes) -> CategoricalNode:
    stand_ins: dict[str, Any] = _read_stand_ins(notes, _STATES)
    if _MISSING in notes:
        stand_ins[notes[_MISSING]] = None
    states = tuple(stand_ins.get(state, state) for state in node.states)
    if notes.keys().isdisjoint(_BINS):
        return replace(node, states=states)
    try:
        edges, quantiles, whole = (np.array(notes[key].split(), float) for key in _BINS)
        pieces = (
            np.array(notes[_PIECES].split(), float).reshape(-1, 4) if _PIECES in notes else None
        )
        bins = Bins(edges, quantiles.reshape(-1, 3), bool(whole.any()), pieces)
    except (KeyError, ValueError):
        wanted = f"numbers in the properties {', '.join(_BINS)}"
        raise ValueError(f"The bins of {name!r} are damaged: they need {wanted}.") from None
    by_text: dict[Any, Any] = {}
    if not bins.find_fault():  # the network's check names a fault
        by_text = {str(state): state for state in (*list_intervals(bins), None)}
        if _PREFIX + "dtype" in notes:  # they were written as times
            by_text |= dict(zip(states, list_intervals(bins), strict=False))
    return replace(node, states=tuple(by_text.get(state, state) for state in states), bins=bins)
