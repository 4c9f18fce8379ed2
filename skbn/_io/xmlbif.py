"""XMLBIF 0.3, the XML form of the Bayesian Interchange Format."""

from xml.etree.ElementTree import Element

from skbn._io import reading, writing, xml_tree
from skbn._io.readings import Saved
from skbn._io.spelling import Alphabet, Spelled, restore, spell
from skbn._io.xml_tree import add, get_text, list_texts
from skbn._nodes.base import Definition
from skbn._schema.reading import Readings

_ALPHABET = Alphabet(xml_tree.holds, xml_tree.holds)


def write_xmlbif(definition: Definition, readings: Readings, portable_names: bool) -> str:
    spelled = spell(definition, readings, _ALPHABET, portable_names)
    root = Element("BIF", VERSION="0.3")
    network = add(root, "NETWORK")
    add(network, "NAME", "unknown")
    for name, node in spelled.definition.items():
        variable = add(network, "VARIABLE", TYPE="nature")
        add(variable, "NAME", name)
        for state in node.states:
            add(variable, "OUTCOME", state)
        for key, value in spelled.notes[name].items():
            add(variable, "PROPERTY", f"{key} = {value}")
    for name, table in writing.expand_tables(spelled.definition).items():
        family = add(network, "DEFINITION")
        add(family, "FOR", name)
        for parent in spelled.definition[name].parents:
            add(family, "GIVEN", parent)
        add(family, "TABLE", " ".join(map(writing.join_numbers, table)))
    return xml_tree.write(root)


def read_xmlbif(root: Element) -> Saved:
    networks = [root] if root.tag == "network" else root.findall("network")
    if len(networks) != 1:
        raise ValueError(f"The file must hold one <NETWORK>, but has {len(networks)}.")
    (network,) = networks
    if network.find("variable/value") is not None or root.get("version") in ("0.1", "0.2"):
        raise ValueError("It is XMLBIF older than 0.3, whose tables run in another order.")
    states, notes, tables = {}, {}, {}
    for variable in network.findall("variable"):
        name = get_text(variable, "name", "Each variable")
        if name in states:
            raise ValueError(f"{name!r} is declared twice.")
        if (kind := variable.get("type", "nature").lower()) not in ("nature", "chance", "discrete"):
            raise ValueError(f"{reading.refuse_kind(name, kind)}.")
        states[name] = list_texts(variable, "outcome")
        notes[name] = reading.read_notes(list_texts(variable, "property"))
    # JavaBayes and Weka take either tag for a table.
    for family in network.findall("definition") + network.findall("probability"):
        name = get_text(family, "for", "Each definition")
        if name not in states:
            raise ValueError(f"{name!r} has a definition, but is not a declared variable.")
        if name in tables:
            raise ValueError(f"{name!r} has a second definition.")
        numbers = get_text(family, "table", f"The definition of {name!r}")
        tables[name] = reading.read_table(name, list_texts(family, "given"), states, numbers)
    for name in states:
        if name not in tables:
            raise ValueError(f"{name!r} has no definition, so its probabilities are unknown.")
    return restore(Spelled({name: tables[name] for name in states}, notes))
