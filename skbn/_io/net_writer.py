"""Writing Hugin's NET language."""

from collections.abc import Hashable

from skbn._io import writing
from skbn._io.portable import is_identifier
from skbn._io.spelling import (
    Alphabet,
    Spelled,
    get_shown_name,
    spell,
    warn_unless_portable,
)
from skbn._nodes.base import Definition
from skbn._nodes.categorical import CategoricalNode, parent_shape
from skbn._nodes.definition import select
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._schema.reading import Readings


def _fits_quotes(text: str) -> bool:
    """The programs that read NET do not agree on escapes."""
    return bool(text) and text.isprintable() and '"' not in text and "\\" not in text


_ALPHABET = Alphabet(is_identifier, _fits_quotes)


def write_net(definition: Definition, readings: Readings, portable_names: bool) -> str:
    spelled = spell(definition, readings, _ALPHABET, portable_names)
    tables = writing.expand_tables(select(spelled.definition, CategoricalNode))
    warn_unless_portable(spelled, "NET")
    places = writing.place_nodes(spelled.definition)
    top = max(y for _, y in places.values())  # Hugin's y rises
    lines = ["net", "{", "}"]
    for name, node in spelled.definition.items():
        x, y = places[name]
        lines += [f"{'' if name in tables else 'continuous '}node {name}", "{"]
        if name in tables:
            lines.append(f"""  states = ( "{'" "'.join(node.states)}" );""")
        shown = get_shown_name(spelled, name)
        if shown != name and _fits_quotes(shown) and not portable_names:
            lines.append(f'  label = "{shown}";')
        lines.append(f"  position = ( {x} {top - y} );")
        lines += [f'  {key} = "{value}";' for key, value in spelled.notes[name].items()]
        lines.append("}")
    for name, node in spelled.definition.items():
        if name in tables:
            shape = parent_shape(spelled.definition, name)
            cells = [f"({writing.join_numbers(row)})" for row in tables[name]]
        else:
            shape, cells = _list_normals(spelled, name, node)
        family = f"{name} | {' '.join(node.parents)}" if node.parents else name
        lines += [f"potential ( {family} )", "{", f"  data = {_nest(cells, shape)};", "}"]
    return "\n".join(lines) + "\n"


def _list_normals(
    spelled: Spelled, name: Hashable, regression: GaussianNode
) -> tuple[list[int], list[str]]:
    shape = [len(spelled.definition[parent].states) for parent in regression.given]
    normals = []
    for intercept, *slopes, variance in regression.coefficients.tolist():
        terms = [
            f" {'-' if slope < 0 else '+'} {abs(slope)!r} * {parent}"
            for slope, parent in zip(slopes, regression.regressors, strict=True)
        ]
        normals.append(f"normal ( {intercept!r}{''.join(terms)}, {variance!r} )")
    places = regression.locate_all(name, shape)
    return shape, [normals[place] for place in places]


def _nest(cells: list[str], shape: list[int]) -> str:
    """Put brackets around the cells of each parent, the last one innermost."""
    for size in reversed(shape):
        groups = (cells[start : start + size] for start in range(0, len(cells), size))
        cells = ["(" + "\n    ".join(group) + ")" for group in groups]
    return cells[0]
