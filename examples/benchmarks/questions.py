"""Measure the regressor and the imputer on real tables."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd
from additive import as_codes, load, with_mean
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support.measure import measure, run_parts
from support.tables import FOLDER_HELP

from skbn import BayesianNetworkImputer, BayesianNetworkRegressor


def make_ridge():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(columns, Ridge())


def regressor(options: Namespace) -> Iterator[dict]:
    """R², and the share of rows inside the 90% intervals, over three folds of 3,000 rows"""

    def score(name: str, frame: pd.DataFrame) -> dict:
        y = frame.pop(frame.columns[0 if options.quick else -1])
        folds, found = KFold(3, shuffle=True, random_state=0), []
        for train, test in folds.split(frame):
            model = BayesianNetworkRegressor(random_state=0).fit(frame.iloc[train], y.iloc[train])
            low, high = model.predict_quantiles(frame.iloc[test], [0.05, 0.95]).T
            fit = r2_score(y.iloc[test], model.predict(frame.iloc[test]))
            found.append([fit, y.iloc[test].between(low, high).mean()])
        boosted = cross_val_score(HistGradientBoostingRegressor(), as_codes(frame), y, cv=folds)
        return {
            "table": name,
            "skbn": np.mean(found, axis=0)[0],
            "boosting": boosted.mean(),
            "ridge": cross_val_score(make_ridge(), frame, y, cv=folds).mean(),
            "covered": np.mean(found, axis=0)[1],
        }

    tables = load("diamonds california abalone concrete insurance", options)
    yield from with_mean(score(*item) for item in tables.items())
    yield from (score(*item) for item in load("ames", options).items() if not options.quick)


def fill_by_forests(train: pd.DataFrame, test: pd.DataFrame, numbers: list) -> pd.DataFrame:
    """Three rounds of one forest of 20 trees for each column. All columns hold numbers."""
    start = train.mode().iloc[0].mask(train.columns.isin(numbers), train.mean())
    tables = [(part, part.fillna(start)) for part in (train, test)]
    for name in [*train.columns] * 3:
        kind = RandomForestRegressor if name in numbers else RandomForestClassifier
        known = tables[0][1][train[name].notna()]
        forest = kind(20, random_state=0).fit(known.drop(columns=name), known[name])
        for given, filled in tables:
            is_missing = given[name].isna()
            filled.loc[is_missing, name] = forest.predict(filled[is_missing].drop(columns=name))
    return tables[1][1]


def imputer(options: Namespace) -> Iterator[dict]:
    """A fifth of 2,100 rows' cells removed: RMSE over the spread, accuracy, and seconds"""

    def score(name: str, frame: pd.DataFrame) -> dict:
        numbers = [c for c in frame.select_dtypes("number") if frame[c].nunique() > 10]
        others = frame.columns.difference(numbers)
        codes = {c: frame[c].astype("category").cat.codes.where(frame[c].notna()) for c in others}
        is_removed = np.random.default_rng(0).random(frame.shape) < 0.2
        split, row = 2 * len(frame) // 3, {"table": name}
        for method, truth, fill in (
            (
                "skbn",
                frame,
                lambda *p: BayesianNetworkImputer(random_state=0).fit(p[0]).transform(p[1]),
            ),
            ("forest", frame.assign(**codes), lambda *parts: fill_by_forests(*parts, numbers)),
        ):
            given = truth.mask(is_removed)
            run = measure(fill, given[:split], given[split:])
            wanted = truth.where(is_removed)[split:]
            errors = (run.result[numbers] - wanted[numbers]) / truth[numbers].std()
            are_right = (run.result[others] == wanted[others]).sum() / wanted[others].count()
            row[f"{method} error"] = ((errors**2).mean() ** 0.5).mean()
            row[f"{method} accuracy"] = are_right.mean()
            row[f"{method} seconds"] = run.seconds
        return row

    names = "titanic adult credit_g hr phoneme magic diamonds california abalone"
    tables = load(names, options, 2100)
    score(*next(iter(tables.items())))  # compiles
    return with_mean(score(*item) for item in tables.items())


if __name__ == "__main__":
    parts = regressor, imputer
    run_parts(__doc__, {part.__name__: part for part in parts}, FOLDER_HELP)
