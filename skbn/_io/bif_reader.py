"""Reading the Bayesian Interchange Format.

pgmpy and bnlearn leave spaces, brackets and commas in names unquoted. So a list of states is split
in the way that gives the declared number, and later mentions are matched to what was declared.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from skbn._io import noisy_max, reading
from skbn._io.bif_scanner import Scanner, drop_comments, split_words, unquote
from skbn._io.readings import Saved
from skbn._io.spelling import NEGLIGIBLE, Notes, Spelled, restore
from skbn._kernels.jit import Array
from skbn._limits import MAX_PARENTS, check_size
from skbn._nodes.categorical import SUM_TOLERANCE, CategoricalNode, densify
from skbn._validation import warn
from skbn.exceptions import PortabilityWarning

_MOST_EXPANDED_ROWS = 16  # a `default` row in a short file must not unfold into a huge table


class _Variable(NamedTuple):
    name: str
    codes: dict[str, int]  # of each state
    is_in_words: bool  # whether each state is one token
    notes: Notes


@dataclass
class _Tables:
    nodes: dict[str, CategoricalNode] = field(default_factory=dict)
    expanded: list[str] = field(default_factory=list)  # the noisy-max nodes
    n_entries: int = 0


def read_bif(text: str) -> Saved:
    scanner, variables, tables = Scanner(text), dict[str, _Variable](), _Tables()
    postponed = []  # blocks that come before the declarations of their variables
    while block := scanner.open_block():
        keyword, title = block
        if keyword == "network":
            scanner.skip_properties()  # its brace may close here, at the very end, or never
        elif keyword == "variable":
            name = unquote(title)
            if not title or name in variables:
                raise scanner.error(f"{name!r} is declared twice" if title else "expected a name")
            variables[name] = _read_variable(scanner, name)
        elif variables.keys() >= set(family := _split_family(title, variables)):
            _read_probability(scanner, family, variables, tables)
        else:
            postponed.append((title, scanner.offset))
            while scanner.statement() not in ("}", ""):
                pass
    for title, start in postponed:
        scanner.offset = start
        _read_probability(scanner, _split_family(title, variables), variables, tables)
    for name in variables:
        if name not in tables.nodes:
            tables.nodes[name] = _stand_in(scanner, variables[name], tables)
    if tables.expanded:
        warn(
            f"BIF does not define its noisy-max nodes, such as {tables.expanded[0]!r}. Their "
            "listed rows are kept as they are, and so are taken to include the leak.",
            PortabilityWarning,
        )
    notes = {name: variable.notes for name, variable in variables.items()}
    return restore(Spelled({name: tables.nodes[name] for name in variables}, notes))


def _stand_in(scanner: Scanner, variable: _Variable, tables: _Tables) -> CategoricalNode:
    """Files with noisy-max nodes leave out the block of a variable that was never filled in."""
    problem = f"{variable.name!r} has no probability block; the file may be truncated"
    if not tables.expanded:
        raise scanner.error(problem)
    warn(f"{problem}. It gets no parents, and equally likely states.", PortabilityWarning)
    n_states = len(variable.codes)
    return CategoricalNode(tuple(variable.codes), (), np.full((1, n_states), 1 / n_states))


def _read_variable(scanner: Scanner, name: str) -> _Variable:
    properties: list[str] = []
    if (token := scanner.statement(properties)) != "type":
        raise scanner.unexpected(token, "'type'")
    if (kind := scanner.take().lower()) in ("continuous", "decision", "utility"):
        raise scanner.error(reading.refuse_kind(name, kind))
    if kind != "discrete":
        raise scanner.unexpected(kind, "'discrete'")
    scanner.expect("[")
    count = scanner.take()
    scanner.expect("]")
    scanner.expect("{")
    states, is_in_words = _split_states(scanner, name, count)
    if (token := scanner.statement(properties)) != "}":
        raise scanner.unexpected(token, "'}'")
    codes = {state: code for code, state in enumerate(states)}
    return _Variable(name, codes, is_in_words, reading.read_notes(properties))


def _split_states(scanner: Scanner, name: str, count: str) -> tuple[list[str], bool]:
    def fits(states: list[str]) -> bool:
        return count == str(len(states)) == str(len(set(states)))

    text = scanner.take_list()
    if (words := split_words(text)) and fits(words):
        return words, True
    bare = drop_comments(text)
    for pieces in bare.split(","), _split_outside_brackets(bare), bare.split(", "):
        states = [unquote(piece.strip()) for piece in pieces]
        if fits(states) and all(states):
            return states, False
    listed = map(str.strip, bare.split("," if "," in bare else None))
    raise scanner.error(
        f"{name!r} declares {count} states but lists {len(set(listed))} distinct. A state that "
        "holds a comma needs double quotes"
    )


def _split_outside_brackets(text: str) -> list[str]:
    """Split at commas, but for those within a bin such as `(0, 10]`."""
    groups, depth = list[list[str]](), 0
    for piece in text.split(","):
        if not depth:
            groups.append([])
        groups[-1].append(piece)
        depth = max(depth + sum(map(piece.count, "([")) - sum(map(piece.count, ")]")), 0)
    return [",".join(group) for group in groups]


def _split_family(title: str, variables: Mapping[str, _Variable]) -> list[str]:
    text = drop_comments(title)
    names = reading.split_names(text, "[,|]", variables)
    words = split_words(text)
    return names if words is None or ('"' not in text and variables.keys() >= set(names)) else words


def _read_probability(
    scanner: Scanner,
    family: list[str],
    variables: Mapping[str, _Variable],
    tables: _Tables,
) -> None:
    if not 0 < len(family) <= MAX_PARENTS + 1:
        raise scanner.error(f"a probability block takes a variable and up to {MAX_PARENTS} parents")
    for name in family:
        if name not in variables:
            raise scanner.error(f"{name[:60]!r} is not a declared variable")
    if family[0] in tables.nodes:
        raise scanner.error(f"{family[0]!r} has a second probability block")
    block = _Block(scanner, *(variables[name] for name in family))
    block.read()
    tables.nodes[family[0]] = node = block.assemble(tables.n_entries)
    tables.n_entries += node.size
    if block.is_noisy_max:
        tables.expanded.append(family[0])


def _compile_configuration(parents: tuple[_Variable, ...]) -> re.Pattern[str]:
    """Return a pattern for a state of each parent, quoted or not, and the closing bracket."""
    pattern = ""
    for parent in parents:
        states = "|".join(map(re.escape, sorted(parent.codes, key=len, reverse=True)))
        ending = r"\)" if parent is parents[-1] else ","
        pattern += rf'(?>\s*+"?({states})"?\s*+{ending})'
    return re.compile(pattern)


class _Block:
    """The rows of one probability block."""

    def __init__(self, scanner: Scanner, variable: _Variable, *parents: _Variable) -> None:
        self.scanner, self.variable, self.node = scanner, variable, variable.name
        self.parents = parents
        self.width, self.shape = len(variable.codes), [len(parent.codes) for parent in parents]
        is_in_words = all(parent.is_in_words for parent in parents)
        self.pattern = None if is_in_words else _compile_configuration(parents)
        self.rows: dict[tuple[int, ...], list[float]] = {}
        self.default: list[float] | None = None
        self.properties: list[str] = []

    def read(self) -> None:
        while (token := self.scanner.statement(self.properties)) != "}":
            if token == "(":
                self._add(self._read_configuration(), self.scanner.numbers())
            elif token == "table":
                self._add_table(self.scanner.numbers())
            elif token == "default" and self.default is None:
                self.default = self._checked(self.scanner.numbers())
            else:
                raise self.scanner.unexpected(token, "a row of probabilities or '}'")

    def _read_configuration(self) -> tuple[int, ...]:
        match = self.pattern and self.scanner.match(self.pattern)
        names = list(match.groups()) if match else self.scanner.names(")")
        try:
            return tuple(
                parent.codes[name] for parent, name in zip(self.parents, names, strict=True)
            )
        except (KeyError, ValueError):
            problem = f"{names[:MAX_PARENTS]} are not states of the parents of {self.node!r}"
            raise self.scanner.error(problem) from None

    def _checked(self, row: list[float]) -> list[float]:
        if len(row) != self.width:
            raise self.scanner.error(
                f"{self.node!r} has {self.width} states, but {len(row)} values"
            )
        if any(row) and not (min(row) > -NEGLIGIBLE and abs(sum(row) - 1) <= SUM_TOLERANCE):
            problem = f"a row of {self.node!r} must be non-negative and sum to 1, not {row[:20]}"
            raise self.scanner.error(problem)
        return row

    def _add(self, configuration: tuple[int, ...], row: list[float]) -> None:
        if configuration in self.rows:
            raise self.scanner.error(f"a row of {self.node!r} is given twice")
        self.rows[configuration] = self._checked(row)

    def _add_table(self, values: list[float]) -> None:
        """The variable's own state changes slowest, and its last parent's fastest."""
        n_rows = math.prod(self.shape)
        if len(values) != n_rows * self.width:
            wanted = n_rows * self.width
            raise self.scanner.error(
                f"the table of {self.node!r} needs {wanted} values, not {len(values)}"
            )
        for place, configuration in enumerate(np.ndindex(*self.shape)):
            self._add(configuration, values[place::n_rows])

    @property
    def is_noisy_max(self) -> bool:
        is_marked = any(re.fullmatch(r"\s*function\s+max\s*", item) for item in self.properties)
        return is_marked and bool(self.shape) and len(self.rows) < math.prod(self.shape)

    def _expand(self, n_stored: int) -> Array:
        check_size(self.node, n_stored + math.prod(self.shape) * self.width)
        try:
            return noisy_max.complete_rows(
                {k: v for k, v in self.rows.items() if any(v)}, self.shape
            )
        except KeyError as error:
            pairs = zip(self.parents, error.args[0], strict=True)
            lacking = ", ".join(list(parent.codes)[code] for parent, code in pairs)
            problem = f"{self.node!r} is a noisy-max node, and lacks the row ({lacking})"
            raise self.scanner.error(problem) from None

    def assemble(self, n_stored: int) -> CategoricalNode:
        """`n_stored` is the number of probabilities that the network has without it."""
        states, parents = tuple(self.variable.codes), tuple(item.name for item in self.parents)
        if self.is_noisy_max:
            return CategoricalNode(states, parents, self._expand(n_stored))
        n_rows, given = math.prod(self.shape), sorted(self.rows)
        table, configurations = [self.rows[configuration] for configuration in given], None
        if len(given) < n_rows:
            if self.default is None:
                raise self.scanner.error(f"{self.node!r} has {len(given)} of its {n_rows} rows")
            table.append(self.default)
            if self.shape:
                configurations = np.array(given, np.int64).reshape(len(given), len(self.shape))
        distribution = CategoricalNode(states, parents, np.array(table), configurations)
        if configurations is None or n_rows > _MOST_EXPANDED_ROWS:
            return distribution
        dense = densify(distribution, self.shape, self.node)
        return replace(distribution, probabilities=dense, configurations=None)
