"""Approximating any network by probability tables, which are counted from rows that it draws."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from skbn._data.table import ABSENT, Header, Table, Variable
from skbn._graphs.dag import sort_topologically
from skbn._kernels.jit import Array
from skbn._network.core import Core
from skbn._network.pruning import MOST_ENTRIES, choose_parents
from skbn._nodes.base import Definition, Family
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import amend, list_parents
from skbn._schema.continuous import fit_bins
from skbn._schema.options import read_bin_rules, read_cuts
from skbn._schema.reading import list_intervals
from skbn._scores.smoothing import Smoothing

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 100_000, 20_000, 2**24
_USUAL_BINS = 10, 8, 6, 5  # the first with which every variable keeps its parents, or the last
_CLOSE_ENOUGH = 0.005  # for a marginal of a table that the network had already


def discretize(core: Core, n_bins: Any) -> Definition:
    definition, header = core.definition, core.engine.header
    rules = read_bin_rules(n_bins, tuple(header.names))
    if isinstance(n_bins, Mapping) and (coded := [n for n in n_bins if n in header.coded_index]):
        raise ValueError(f"n_bins names {coded[0]!r}, which is discrete already.")
    if all(isinstance(node, CategoricalNode) for node in definition.values()):
        return definition
    n_rows = _MOST_CELLS // max(len(definition), header.n_states.max())
    rows = core.draw(int(np.clip(n_rows, _FEWEST_ROWS, _MOST_ROWS)))
    variables, codes, usual = list(header.coded), list(rows.codes), _choose_n_bins(core)
    for name in header.continuous_index:
        rule = rules[name] or usual
        cuts = read_cuts(name, rule, core.readings[name].clock) if isinstance(rule, tuple) else rule
        variable, cells = _cut(name, rows[name], cuts, header.can_be_absent(name))
        variables.append(variable)
        codes.append(cells)
    tables = _fit_tables(definition, Table(Header(variables), np.array(codes)))
    return {name: tables[name] for name in definition}


def _choose_n_bins(core: Core) -> int:
    def count_entries(name: Hashable, n_bins: int) -> int:
        family = name, *core.definition[name].parents
        return math.prod(core.engine.header.count_states(member) or n_bins for member in family)

    new = [name for name, node in core.definition.items() if not isinstance(node, CategoricalNode)]
    for n_bins in _USUAL_BINS:
        if all(count_entries(name, n_bins) <= MOST_ENTRIES for name in new):
            break
    return n_bins


def _cut(
    name: Hashable, values: Array, rule: Array | int, can_be_absent: bool
) -> tuple[Variable, Array]:
    is_absent = values == ABSENT
    bins = fit_bins(np.zeros(1) if is_absent.all() else values[~is_absent], rule)
    states = list_intervals(bins) + (None,) * can_be_absent
    return Variable(name, states, bins), np.where(is_absent, bins.n_bins, bins.locate(values))


def _fit_tables(definition: Definition, binned: Table) -> dict[Hashable, CategoricalNode]:
    """Bins hide how a variable's parents go together, so each table is then raked to its marginal.

    That takes rows of the new network, which are drawn as it grows.
    """
    tables, unchanged = dict[Hashable, CategoricalNode](), set[Hashable]()
    graph = choose_parents(definition, binned)
    redrawn, rng = binned.copy(), np.random.default_rng(0)
    for name in sort_topologically(list_parents(definition)):
        node, child = definition[name], binned.header.coded_index[name]
        shares = binned.state_counts[child][:-1] / binned.n_rows
        if not isinstance(node, CategoricalNode):
            family = Family(CategoricalNode, binned, child, graph[child])
            fitted = CategoricalNode.fit(family, Smoothing("backoff", 1.0)).publish(family)
            table = fitted.rake(redrawn, shares)
        elif unchanged.issuperset(node.parents):
            table = node
            unchanged.add(name)
        else:
            is_off = np.abs(node.expect(redrawn).mean(axis=1) - shares).max() > _CLOSE_ENOUGH
            table = node.rake(redrawn, shares) if is_off else node
        if name not in unchanged:
            redrawn[name][:] = table.sample(redrawn, rng)
        # Counts of some tables alone would give too short intervals.
        tables[name] = CategoricalNode(
            table.states, table.parents, table.probabilities, table.configurations, table.bins
        )
        known = {key: getattr(node, key) for key in ("stated", "settled")}
        kept = {key: tuple(p for p in known[key] if p in table.parents) for key in known}
        tables[name] = amend(tables[name], tier=node.tier, is_searched=node.is_searched, **kept)
    return tables
