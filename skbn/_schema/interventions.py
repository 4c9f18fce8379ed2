"""Reading which variables an experiment set in each row."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_list_like

from skbn._kernels.jit import Array
from skbn._validation import UnknownNameError, check_names, check_reusable


def read_interventions(
    interventions: Any, names: Sequence[Hashable], n_rows: int
) -> dict[Hashable, Array]:
    """Return, for each variable that was ever set, the mask of those rows."""
    check_reusable("interventions", interventions)
    if not is_list_like(interventions, allow_sets=False) or isinstance(interventions, Mapping):
        raise TypeError(
            "interventions must hold, for each row, the variable or variables that were set; got "
            f"{interventions!r}. If a column holds them, pass X.pop(its name)."
        )
    if len(interventions) != n_rows:
        raise ValueError(
            f"interventions must have one entry for each of the {n_rows} rows of X, but has "
            f"{len(interventions)}."
        )
    if isinstance(interventions, pd.DataFrame):
        if all(map(is_bool_dtype, interventions.dtypes)):
            check_names("interventions", interventions.columns, names)
            masks = (column.to_numpy(bool, na_value=False) for _, column in interventions.items())
            pairs = zip(interventions.columns, masks, strict=True)
            return {name: mask for name, mask in pairs if mask.any()}
        interventions = interventions.to_numpy()
    known, rows_of = set(names), defaultdict(list)
    for row, entry in enumerate(interventions):
        is_one = not is_list_like(entry) or (isinstance(entry, Hashable) and entry in known)
        for name in [entry] if is_one else entry:
            if isinstance(name, bool | np.bool_ | list | np.ndarray):  # True would pass for 1
                raise TypeError(
                    f"interventions must name variables, but has {name!r} in row {row}. A mask "
                    "must be a DataFrame of booleans, with a column for each variable."
                )
            if name in known or (pd.isna(name) is not True and name != ""):
                rows_of[name].append(row)
    try:
        check_names("interventions", rows_of, names)
    except UnknownNameError as error:
        error.add_note("Give None where nothing was set, and a list where several variables were.")
        raise
    everyone = np.arange(n_rows)
    return {name: np.isin(everyone, rows_of[name]) for name in names if name in rows_of}
