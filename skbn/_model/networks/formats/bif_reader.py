"""Reading the Bayesian Interchange Format."""

import math
from dataclasses import replace

import numpy as np

from skbn._model.limits import MAX_PARENTS
from skbn._model.networks.definition import (
    SUM_TOLERANCE,
    Definition,
    Distribution,
    check_definition,
    densify,
)
from skbn._model.networks.formats.bif_bins import read_bins
from skbn._model.networks.formats.bif_scanner import Scanner
from skbn._model.tables.table import Variable

_MOST_EXPANDED_ROWS = 16  # a `default` row in a short file must not unfold into a huge table


def read_bif(text: str) -> Definition:
    scanner, variables, distributions = (
        Scanner(text),
        dict[str, Variable](),
        dict[str, Distribution](),
    )
    postponed = []  # blocks that come before the declarations of their variables
    while keyword := scanner.statement():
        if keyword == "network":
            scanner.names("{")
            if (token := scanner.statement()) != "}":
                raise scanner.unexpected(token, "'}'")
        elif keyword == "variable":
            _read_variable(scanner, variables)
        elif keyword == "probability":
            start = scanner.offset
            if not _read_probability(scanner, variables, distributions, may_wait=True):
                postponed.append(start)
        else:
            raise scanner.unexpected(keyword, "'network', 'variable' or 'probability'")
    for start in postponed:
        scanner.offset = start
        _read_probability(scanner, variables, distributions, may_wait=False)
    for node in variables:
        if node not in distributions:
            raise scanner.error(f"{node!r} has no probability block; the file may be truncated")
    return check_definition({node: _with_bins(distributions[node]) for node in variables})


def _with_bins(distribution: Distribution) -> Distribution:
    """Give a measurement its intervals back, in place of their text."""
    bins = distribution.bins
    if bins is None or bins.find_fault():
        return distribution
    by_text = {str(state): state for state in (*bins.intervals, None)}
    return replace(distribution, states=tuple(by_text.get(s, s) for s in distribution.states))


def _read_variable(scanner: Scanner, variables: dict[str, Variable]) -> None:
    name = scanner.as_name(scanner.take())
    if name in variables:
        raise scanner.error(f"{name!r} is declared twice")
    scanner.expect("{")
    properties: list[str] = []
    if (token := scanner.statement(properties)) != "type":
        raise scanner.unexpected(token, "'type'")
    scanner.expect("discrete")
    scanner.expect("[")
    count = scanner.take()
    scanner.expect("]")
    scanner.expect("{")
    states = scanner.names("}")
    if not states or count != str(len(states)) or len(set(states)) < len(states):
        raise scanner.error(
            f"{name!r} declares {count} states but lists {len(set(states))} distinct"
        )
    if (token := scanner.statement(properties)) != "}":
        raise scanner.unexpected(token, "'}'")
    try:
        variables[name] = Variable(name, tuple(states), read_bins(properties))
    except ValueError as error:
        raise scanner.error(f"the bins of {name!r} are damaged: {error}") from None


def _read_probability(
    scanner: Scanner,
    variables: dict[str, Variable],
    distributions: dict[str, Distribution],
    may_wait: bool,
) -> bool:
    """Read a block, or skip it and return False if it `may_wait` for a declaration."""
    scanner.expect("(")
    family = scanner.names(")", separators=(",", "|"))
    if not 0 < len(family) <= MAX_PARENTS + 1:
        raise scanner.error(f"a probability block takes a variable and up to {MAX_PARENTS} parents")
    for name in family:
        if name not in variables:
            if not may_wait:
                raise scanner.error(f"{name!r} is not a declared variable")
            while scanner.statement() not in ("}", ""):
                pass
            return False
    node = family[0]
    if node in distributions:
        raise scanner.error(f"{node!r} has a second probability block")
    scanner.expect("{")
    distributions[node] = _Block(scanner, *(variables[name] for name in family)).read()
    return True


class _Block:
    """The rows of one probability block."""

    def __init__(self, scanner: Scanner, variable: Variable, *parents: Variable) -> None:
        self.scanner, self.variable, self.node = scanner, variable, variable.name
        self.parents = tuple(parent.name for parent in parents)
        self.parent_states = [parent.states for parent in parents]
        self.width, self.shape = len(variable.states), list(map(len, self.parent_states))
        self.rows: dict[tuple[int, ...], list[float]] = {}
        self.default: list[float] | None = None

    def read(self) -> Distribution:
        while (token := self.scanner.statement()) != "}":
            if token == "(":
                self._add(self._configuration(self.scanner.names(")")), self.scanner.numbers())
            elif token == "table":
                self._add_table(self.scanner.numbers())
            elif token == "default" and self.default is None:
                self.default = self._checked(self.scanner.numbers())
            else:
                raise self.scanner.unexpected(token, "a row of probabilities or '}'")
        return self._assemble()

    def _configuration(self, names: list[str]) -> tuple[int, ...]:
        try:
            pairs = zip(self.parent_states, names, strict=True)
            return tuple(states.index(name) for states, name in pairs)
        except ValueError:
            problem = f"{names[:MAX_PARENTS]} are not states of the parents of {self.node!r}"
            raise self.scanner.error(problem) from None

    def _checked(self, row: list[float]) -> list[float]:
        if len(row) != self.width:
            raise self.scanner.error(
                f"{self.node!r} has {self.width} states, but {len(row)} values"
            )
        if min(row) < 0 or not abs(sum(row) - 1) <= SUM_TOLERANCE:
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
        for line, configuration in enumerate(np.ndindex(*self.shape)):
            self._add(configuration, values[line::n_rows])

    def _assemble(self) -> Distribution:
        n_rows, given = math.prod(self.shape), sorted(self.rows)
        lines, configurations = [self.rows[configuration] for configuration in given], None
        if len(given) < n_rows:
            if self.default is None:
                raise self.scanner.error(f"{self.node!r} has {len(given)} of its {n_rows} rows")
            lines.append(self.default)
            if self.shape:
                configurations = np.array(given, np.int64).reshape(len(given), len(self.shape))
        _, states, bins = self.variable
        distribution = Distribution(states, self.parents, np.array(lines), configurations, bins)
        if configurations is None or n_rows > _MOST_EXPANDED_ROWS:
            return distribution
        dense = densify(distribution, self.shape, self.node)
        return replace(distribution, probabilities=dense, configurations=None)
