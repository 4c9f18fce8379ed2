"""XDSL, the format of GeNIe and SMILE."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from skbn._io import noisy_max, reading, writing, xml_tree
from skbn._io.portable import is_identifier
from skbn._io.readings import Saved
from skbn._io.spelling import NEGLIGIBLE, Alphabet, Spelled, get_shown_name, restore, spell
from skbn._io.xml_tree import add, get_text, list_texts
from skbn._limits import check_size
from skbn._nodes.base import Definition
from skbn._nodes.categorical import SUM_TOLERANCE, CategoricalNode
from skbn._schema.reading import Readings
from skbn._validation import warn
from skbn.exceptions import PortabilityWarning

_ALPHABET = Alphabet(is_identifier, is_identifier)
_PLACE = "skbn_place"  # of a variable in the network, since the file must list parents first
_States = Mapping[str, Sequence[str]]
_KINDS = {"noisyadder": "noisy-adder", "mau": "multi-attribute utility"}


def write_xdsl(definition: Definition, readings: Readings, portable_names: bool) -> str:
    spelled = spell(definition, readings, _ALPHABET, portable_names)
    tables = writing.expand_tables(spelled.definition)
    places = {name: place for place, name in enumerate(tables)}
    root = Element("smile", version="1.0", id="unknown", numsamples="10000", discsamples="10000")
    nodes = add(root, "nodes")
    drawing = add(add(root, "extensions"), "genie", version="1.0", app="skbn", name="unknown")
    for name, (x, y) in writing.place_nodes(spelled.definition).items():
        table, node = spelled.definition[name], add(nodes, "cpt", id=name)
        for state in table.states:
            add(node, "state", id=state)
        if table.parents:
            add(node, "parents", " ".join(table.parents))
        add(node, "probabilities", " ".join(map(writing.join_numbers, tables[name])))
        for key, value in (spelled.notes[name] | {_PLACE: str(places[name])}).items():
            add(node, "property", value, id=key)
        shape, shown = add(drawing, "node", id=name), get_shown_name(spelled, name)
        add(shape, "name", shown if xml_tree.holds(shown) else name)
        add(shape, "interior", color="ffffff")
        add(shape, "outline", color="000000")
        add(shape, "font", color="000000", name="Arial", size="8")
        add(shape, "position", f"{x} {y} {x + 120} {y + 50}")
    return xml_tree.write(root)


def read_xdsl(root: Element) -> Saved:
    if root.find("dynamic") is not None:
        raise ValueError("It is a dynamic network, which skbn does not model. Unroll it in GeNIe.")
    nodes, states, notes = {}, {}, {}
    for node in root.findall("nodes/*"):
        name = _get_id(node, "Each node")
        if node.tag not in _READERS:
            raise ValueError(f"{reading.refuse_kind(name, _KINDS.get(node.tag, node.tag))}.")
        if name in nodes:
            raise ValueError(f"{name!r} is declared twice.")
        nodes[name] = node
        states[name] = [_get_id(item, f"Each state of {name!r}") for item in node.findall("state")]
        notes[name] = {item.get("id", ""): item.text or "" for item in node.findall("property")}
    order, places = list(nodes), {name: item.get(_PLACE, "") for name, item in notes.items()}
    if all(place.isdecimal() for place in places.values()):
        order.sort(key=lambda name: int(places[name]))
    is_agrum = any(item.get("app", "").startswith("aGrUM") for item in root.iter("genie"))
    definition, n_entries = {}, 0
    for name in order:
        parents = reading.split_names(" ".join(list_texts(nodes[name], "parents")), r"\s+", nodes)
        if is_agrum:
            parents.reverse()
        n_entries += reading.count_configs(name, parents, states) * len(states[name])
        check_size(name, n_entries)
        definition[name] = _READERS[nodes[name].tag](nodes[name], name, parents, states)
    if is_agrum and any(len(item.parents) > 1 for item in definition.values()):
        warn(
            "pyAgrum wrote this XDSL file. Its versions 1.17 to 3.3 list parents in the reverse of "
            "GeNIe's order, so the file is read that way. Its BIF and XMLBIF need no such guess.",
            PortabilityWarning,
        )
    return restore(Spelled(definition, notes))


def _get_id(element: Element, owner: str) -> str:
    if "id" not in element.attrib:
        raise ValueError(f"{owner} needs an id, but a <{element.tag}> has none.")
    return element.attrib["id"]


def _read_table(node: Element, name: str, parents: list[str], states: _States) -> CategoricalNode:
    return reading.read_table(name, parents, states, get_text(node, "probabilities", repr(name)))


def _read_function(
    node: Element, name: str, parents: list[str], states: _States
) -> CategoricalNode:
    """Read a deterministic node, which names its state for each configuration of its parents."""
    n_configs = reading.count_configs(name, parents, states)
    codes = {state: code for code, state in enumerate(states[name])}
    words = get_text(node, "resultingstates", repr(name)).split(maxsplit=n_configs)
    if len(words) != n_configs or not codes.keys() >= set(words):
        raise ValueError(f"The resulting states of {name!r} must be {n_configs} of its own states.")
    table = np.zeros((n_configs, len(states[name])))
    table[np.arange(n_configs), [codes[word] for word in words]] = 1
    return CategoricalNode(tuple(states[name]), tuple(parents), table)


def _read_noisy_max(
    node: Element, name: str, parents: list[str], states: _States
) -> CategoricalNode:
    """Its states run from the highest on. It has a row for each parent's state, then the leak's."""
    sizes = [len(states[parent]) for parent in parents]
    shape = sum(sizes) + 1, len(states[name])
    rows = reading.read_rows(name, shape, get_text(node, "parameters", repr(name)))[:, ::-1]
    if not (rows.min() > -NEGLIGIBLE and np.abs(rows.sum(axis=1) - 1).max() <= SUM_TOLERANCE):
        raise ValueError(f"Each row of the parameters of {name!r} must be a distribution.")
    # The strengths say which state of its parent each row is for.
    strengths = " ".join(list_texts(node, "strengths")).split()
    causes, start = [], 0
    for size in sizes:
        codes = list(map(str, range(size)))
        order = strengths[start : start + size] if strengths else codes
        if sorted(order) != sorted(codes) or len(strengths) > sum(sizes):
            raise ValueError(f"The strengths of {name!r} must list each parent's states once.")
        causes.append(rows[start + np.argsort(list(map(int, order)))])
        start += size
    table = noisy_max.expand_causes(rows[-1], causes)[:, ::-1]
    return CategoricalNode(tuple(states[name]), tuple(parents), table.copy())


_READERS = {"cpt": _read_table, "deterministic": _read_function, "noisymax": _read_noisy_max}
