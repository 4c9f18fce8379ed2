"""The table of file formats, and saving and loading by it."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from skbn._io import files, xml_tree
from skbn._io.bif_reader import read_bif
from skbn._io.bif_writer import write_bif
from skbn._io.dot import write_dot
from skbn._io.json_format import read_json, write_json
from skbn._io.net_reader import read_net
from skbn._io.net_writer import write_net
from skbn._io.readings import Saved
from skbn._io.xdsl import read_xdsl, write_xdsl
from skbn._io.xmlbif import read_xmlbif, write_xmlbif
from skbn._nodes.base import Definition, Node
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import make_header
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._schema.reading import Readings, list_intervals


class Format(NamedTuple):
    write: Callable[..., str]
    read: Callable[[Any], Saved] | None = None  # from text, or from the root of XML
    opening: str | None = None  # a pattern for the start of such a text
    roots: Collection[str] = ()  # or else the outermost tags of such XML
    kinds: Collection[type[Node]] | None = (CategoricalNode,)  # that it holds; None for all
    spells_names: bool = True  # as text, so that `write` also takes `portable_names`


_NET_GAP = r"(?:\s++|%.*+)*+"
_NET_OPENING = rf"{_NET_GAP}(?:net|(?:class|node|\w+ +node)\s+\w+){_NET_GAP}\{{"
_XMLBIF = Format(write_xmlbif, read_xmlbif, roots=("bif", "network"))
FORMATS = {
    ".json": Format(write_json, read_json, r"\s*[{\[]", kinds=None, spells_names=False),
    ".bif": Format(write_bif, read_bif),  # any text may open it, so it is what no other fits
    ".xmlbif": _XMLBIF,
    ".bifxml": _XMLBIF,
    ".xml": _XMLBIF,
    ".net": Format(write_net, read_net, _NET_OPENING, kinds=(CategoricalNode, GaussianNode)),
    ".xdsl": Format(write_xdsl, read_xdsl, roots=("smile",)),
    ".dot": Format(lambda definition, _: write_dot(definition), kinds=None, spells_names=False),
}
_UNREAD_OPENINGS = {
    "Graphviz's DOT, which holds no probabilities": r"\s*(strict\s+)?(di)?graph\b[^{\n]*+\s*+\{",
    "Microsoft's DSC": r"(?:\s++|//.*+)*+belief\s+network\b",
    "Netica's DNE": r"\s*//\s*~->\[DNET|(?:\s++|//.*+)*+bnet\s+\w+\s*\{",
    "GeNIe's older DSL": r"\s*net\s+\S+\s*\{",
    "the UAI format": r"\s*(BAYES|MARKOV)\s+\d",
}
_READABLE = "skbn reads its JSON, BIF, XMLBIF, Hugin's NET and GeNIe's XDSL."


def choose(path: Path) -> Format:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in FORMATS:
        raise ValueError(
            f"path must end in one of {', '.join(FORMATS)}, then perhaps .gz; got {str(path)!r}. "
            "For a picture, use skbn.plot.NetworkDisplay."
        )
    files.check_writable(path)
    return FORMATS[suffix]


def save(
    chosen: Format, definition: Definition, readings: Readings, path: Path, portable_names: bool
) -> None:
    if chosen.spells_names:
        files.write_text(path, chosen.write(definition, readings, portable_names))
    else:
        files.write_text(path, chosen.write(definition, readings))


def load(path: Path, encoding: str | None = None) -> Saved:
    try:
        return read(files.read_bytes(path), encoding)
    except ValueError as error:
        raise ValueError(f"Cannot load {path}. {error}") from None


def read(content: bytes, encoding: str | None = None) -> Saved:
    """Read a network in whichever format the content shows."""
    definition, readings = _parse(content, encoding)
    for name, states, bins in make_header(definition).coded:
        if bins and states not in (list_intervals(bins), (*list_intervals(bins), None)):
            raise ValueError(
                f"The states of {name!r} must be the intervals between its bins' edges."
            )
    return definition, readings


def _parse(content: bytes, encoding: str | None) -> Saved:
    if encoding is not None:
        content, encoding = files.decode(content, encoding).encode(), "utf-8"
    if files.peek(content).lstrip().startswith("<"):
        root = xml_tree.parse(content, encoding)  # as bytes, since XML declares its own encoding
        for candidate in FORMATS.values():
            if candidate.read and root.tag in candidate.roots:
                return candidate.read(root)
        raise ValueError(f"It is XML of the kind <{root.tag[:60]}>. {_READABLE}")
    text = files.decode(content)
    for candidate in FORMATS.values():
        if candidate.read and candidate.opening and re.match(candidate.opening, text):
            return candidate.read(text)
    for name, opening in _UNREAD_OPENINGS.items():
        if re.match(opening, text):
            raise ValueError(f"It is in {name}. {_READABLE}")
    if not re.search("variable|probability", text, re.IGNORECASE):
        raise ValueError(f"It holds no network, which needs at least one variable. {_READABLE}")
    return read_bif(text)
