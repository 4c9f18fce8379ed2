"""How like a real table some synthetic rows are, and whether they copy it."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from skbn._data.table import MISSING
from skbn._data.tally import Tally
from skbn._kernels.jit import Array
from skbn._schema.columns import Columns, read_columns
from skbn._schema.options import ColumnOptions
from skbn._schema.schema import Schema
from skbn._schema.training import read_training_table
from skbn._validation import RandomState, check_names, make_rng

_FEWEST_ROWS = 20
_MOST_JUDGED, _MOST_MEASURED = 20_000, 2000  # rows of a table: for the classifier; for distances
_GROUPS_ALONE, _GROUPS_IN_A_PAIR = 20, 5  # of a column; more would differ by chance
_PAIRS_AT_ONCE = 2**20  # of rows


def compare_samples(
    real: Any, synthetic: Any, held_out: Any = None, *, random_state: RandomState = 0
) -> pd.Series:
    """Measure how well synthetic rows imitate a table, and whether they copy its rows.

    Good figures are evidence against copying. They are no guarantee of privacy.

    Parameters
    ----------
    real : frame or array of shape (n_samples, n_variables)
        The rows that the synthetic ones were learned from.
    synthetic : frame or array of shape (n_synthetic, n_variables)
        Rows from any generator. Only the columns that it has are compared.
    held_out : frame or array of shape (n_held_out, n_variables), default=None
        Other real rows, which the generator never saw. They take the place of `real` in judging
        the likeness, and show how near to the training rows a new row usually is.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the classifier, and the choice of rows in large tables.

    Returns
    -------
    pandas.Series
        - ``auc``: how well gradient boosting tells the two kinds of row apart. 0.5 is best.
        - ``worst_column`` and ``worst_pair``: those whose distributions differ most. Each has a
          ``_distance``, which is the share of rows that would have to change.
        - ``copied``: the share of synthetic rows that equal a training row.
        - ``copied_held_out``: the same share of the held-out rows, which chance gives.
        - ``distance_ratio``: the mean distance to the nearest training row, of the synthetic rows
          over that of the held-out ones. Well below 1, they are too near.

        The last two are NaN without `held_out`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbn.metrics import compare_samples
    >>> flowers = load_iris(as_frame=True).frame
    >>> compare_samples(flowers, flowers.sample(frac=1))["copied"]
    1.0
    """
    given = {"real": real, "synthetic": synthetic} | (
        {} if held_out is None else {"held_out": held_out}
    )
    rng, (names, is_number, tables) = make_rng(random_state), _read(given)
    training, drawn, *others = (rng.permutation(table) for table in tables)
    judged = others[0] if others else training
    # A generator of complete rows is not to be found out by their being complete.
    is_complete = ~np.isnan(drawn).any(axis=0)
    masked = np.where(is_complete & np.isnan(rng.choice(judged, len(drawn))), np.nan, drawn)

    found: dict[str, Any] = {"auc": _tell_apart(judged, masked, rng)}
    for label, size, n_groups in ("column", 1, _GROUPS_ALONE), ("pair", 2, _GROUPS_IN_A_PAIR):
        distances = _compare_shares(judged, masked, is_number, size, n_groups)
        worst = max(distances, key=distances.__getitem__, default=())
        labels = tuple(names[place] for place in worst)
        found[f"worst_{label}"] = labels[0] if size == 1 else labels or None
        found[f"worst_{label}_distance"] = distances.get(worst, np.nan)
    found |= {
        "copied": _find_copied(training, drawn),
        "copied_held_out": np.nan,
        "distance_ratio": np.nan,
    }
    if others:
        of_drawn, of_judged = (_measure_nearest(training, rows) for rows in (masked, judged))
        found["copied_held_out"] = _find_copied(training, judged)
        found["distance_ratio"] = of_drawn / of_judged if of_judged else np.nan
    return pd.Series(found, dtype=object)


def _read(given: dict[str, Any]) -> tuple[list[Hashable], Array, list[Array]]:
    """Return the variables, which are numbers, and each table as floats (rows, variables).

    A number becomes its rank among the real ones, from 0 to 1, and a state its rank by frequency.
    """
    tables = {label: read_columns(X) for label, X in given.items()}
    wanted = tables["synthetic"].names
    for label, columns in tables.items():
        check_names(f"synthetic, compared with {label},", wanted, columns.names)
        if columns.n_rows < _FEWEST_ROWS:
            raise ValueError(
                f"{label} has {columns.n_rows} rows, and needs {_FEWEST_ROWS} or more."
            )
    real = tables["real"].select(wanted)
    options = ColumnOptions.read(real, "auto", "marginalize", "auto", "auto")
    readings, table = read_training_table(real, replace(options, keeps_numbers=True))
    schema = Schema(table.header, readings)

    def encode(columns: Columns) -> Array:
        rows, _, unseen = schema.encode(columns.select(wanted), 0)
        cells = []
        for variable, counts in zip(table.coded, table.state_counts, strict=True):
            ranks = np.argsort(np.argsort(-counts[:-1], kind="stable"))
            codes = np.where(rows[variable.name] == MISSING, np.nan, ranks[rows[variable.name]])
            cells.append(np.where(unseen.get(variable.name, False), len(ranks), codes))
        for known, values in zip(table.values, rows.values, strict=True):
            distinct, counts, _ = Tally.of(known)
            levels = np.interp(
                values, distinct, (counts.cumsum() - counts / 2) / counts.sum(), 0, 1
            )
            cells.append(np.where(np.isnan(values), np.nan, levels))
        return np.column_stack(cells)

    is_number = np.arange(len(table.names)) >= len(table.coded)
    return table.names, is_number, list(map(encode, tables.values()))


def _tell_apart(real: Array, drawn: Array, rng: np.random.Generator) -> float:
    n_each, seed = min(len(real), len(drawn), _MOST_JUDGED), int(rng.integers(2**31))
    both = np.nan_to_num(np.vstack([real[:n_each], drawn[:n_each]]), nan=-1)
    judge = HistGradientBoostingClassifier(max_iter=40, random_state=seed)
    folds = StratifiedKFold(2, shuffle=True, random_state=seed)
    return float(
        cross_val_score(judge, both, np.repeat([1, 0], n_each), cv=folds, scoring="roc_auc").mean()
    )


def _compare_shares(
    real: Array, drawn: Array, is_number: Array, size: int, n_groups: int
) -> dict[tuple[int, ...], float]:
    """Return the total variation distance of each set of so many columns."""
    grouped = [
        np.nan_to_num(
            np.minimum(rows * np.where(is_number, n_groups, 1), n_groups - 1), nan=n_groups
        )
        .astype(int)
        .T
        for rows in (real, drawn)
    ]
    shape, distances = (n_groups + 1,) * size, {}
    for places in combinations(range(len(is_number)), size):
        joints = (np.ravel_multi_index(tuple(groups[list(places)]), shape) for groups in grouped)
        first, second = (np.bincount(j, minlength=np.prod(shape)) / len(j) for j in joints)
        distances[places] = float(np.abs(first - second).sum() / 2)
    return distances


def _find_copied(training: Array, rows: Array) -> float:
    known, tried = (
        pd.util.hash_pandas_object(pd.DataFrame(each), index=False) for each in (training, rows)
    )
    return float(tried.isin(known).mean())


def _measure_nearest(training: Array, rows: Array) -> float:
    """Return the mean of Gower's distance to the nearest training row. Missing is like a state."""
    known, rows = np.nan_to_num(training, nan=-1), np.nan_to_num(rows[:_MOST_MEASURED], nan=-1)
    nearest, step = [], _PAIRS_AT_ONCE // len(known) + 1
    for start in range(0, len(rows), step):
        pairs = zip(rows[start : start + step].T, known.T, strict=True)
        sums = sum(np.abs(np.subtract.outer(own, others)).clip(max=1) for own, others in pairs)
        nearest.append(np.min(sums, axis=1))
    return float(np.concatenate(nearest).mean())
