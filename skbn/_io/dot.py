"""Writing a graph in Graphviz's DOT language."""

import re

from skbn._graphs.dag import list_edges
from skbn._nodes.base import Definition
from skbn._nodes.definition import list_parents

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # Graphviz would copy them into its SVG


def _quote(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def write_dot(definition: Definition) -> str:
    parents = list_parents(definition)
    identifiers: dict[object, str] = {}
    taken, lines = set(), ["digraph {"]
    for node in parents:
        text = shown = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(node))
        if text.startswith("%"):  # Graphviz keeps such identifiers for itself
            text = f"_{text}"
        while text in taken:  # 1 and "1" are two nodes
            text += "'"
        taken.add(text)
        identifiers[node] = _quote(text)
        # Graphviz expands entities such as &lt; even inside quotes.
        label = shown.replace("&", "&amp;")
        lines.append(f"  {_quote(text)}{'' if label == text else f' [label={_quote(label)}]'};")
    lines += [
        f"  {identifiers[tail]} -> {identifiers[head]};" for tail, head in list_edges(parents)
    ]
    return "\n".join([*lines, "}"]) + "\n"
