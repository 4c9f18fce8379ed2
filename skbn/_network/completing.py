"""Sampling rows and imputing missing values, in keeping with the rules."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from skbn._data.evidence import Evidence
from skbn._data.table import Table
from skbn._inference.engine import Engine
from skbn._kernels.jit import Array
from skbn._network.core import Core
from skbn._nodes.definition import draw_parameters
from skbn._rules.keeping import Cells, Marks
from skbn._schema.columns import Columns
from skbn._validation import check_flag


def sample(
    core: Core, n_rows: int, evidence: Evidence, rng: np.random.Generator, keep_rules: bool
) -> pd.DataFrame:
    check_flag("keep_rules", keep_rules)
    situation = core.pose_to_all(evidence)

    def draw(rows: Array) -> Cells:
        drawn = situation.engine.draw(situation, len(rows), rng)
        return core.schema.list_cells(drawn, evidence, rng)

    if not keep_rules:
        return core.schema.decode(draw(np.arange(n_rows)), evidence)
    always = np.ones(n_rows, bool)
    is_free = {name: always for name in core.definition if name not in evidence.names}
    keeper = (
        core.make_keeper(core.drop_rules_of(evidence.settings))
        if evidence.settings
        else core.keeper
    )
    return core.schema.decode(keeper.complete(draw, n_rows, is_free, rng), evidence)


def impute(
    core: Core, columns: Columns, keep_rules: bool, rng: np.random.Generator | None = None
) -> tuple[pd.DataFrame, Marks]:
    """Fill in the best guesses or, with `rng`, a draw of the parameters and then of the values.

    Also return where it filled them in.
    """
    check_flag("keep_rules", keep_rules)
    encoded = core.encode_evidence(columns)
    gaps = core.schema.mark_gaps(columns, encoded)
    engine = core.engine
    if rng is not None:  # wider draws of the parameters would weaken every relation
        trusting = {name: node.trust_prior() for name, node in core.definition.items()}
        engine = Core(draw_parameters(trusting, rng)).engine

    def fill(chosen: Array) -> Cells:
        rows, marks = encoded.rows.take(chosen), {name: m[chosen] for name, m in gaps.items()}
        for name in [name for name in marks if core.readings[name].is_pooled]:
            if (of_name := marks.pop(name)).any():
                _name_unnamed(engine, rows, name, of_name, rng)
        found = engine.fill(rows, marks, rng)
        cells: dict[Hashable, Array] = {}
        for name in core.definition:
            cells[name] = rows[name]
            if core.schema.header.is_numeric(name):
                cells[name] = (
                    encoded.numbers[name][chosen]
                    if name in encoded.numbers
                    else np.full(len(chosen), np.nan)
                )
                if name in found:
                    cells[name][marks[name]] = found[name]
        return cells

    is_free = {name: marks for name, marks in gaps.items() if marks.any()}
    if keep_rules:
        cells = core.keeper.complete(fill, columns.n_rows, is_free, rng)
    else:
        cells = fill(np.arange(columns.n_rows))
    return core.schema.fill(columns, encoded, gaps, cells), is_free


def _name_unnamed(
    engine: Engine, rows: Table, name: Hashable, gaps: Array, rng: np.random.Generator | None
) -> None:
    """Fill in a pooled category, with any state but the one that stands for the rare values."""
    weights = engine.weigh_target(rows.take(np.flatnonzero(gaps)), name)
    weights[:, engine.header.get_coded(name).states.index(None)] = -np.inf
    rows[name][gaps] = (
        weights if rng is None else weights + rng.gumbel(size=weights.shape)
    ).argmax(axis=1)
