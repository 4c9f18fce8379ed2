"""The UCI tables, from scikit-learn, a folder of CSV files, or else from OpenML."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from sklearn.datasets import fetch_openml, load_breast_cancer, load_digits, load_iris, load_wine

FOLDER_HELP = "a folder of NAME.csv or NAME.csv.gz, label last; by default they come from OpenML"
PAPER_TABLES = ["diabetes", "ionosphere", "heart", "breast_cancer", "sonar"]
EIGHT_NETWORKS = [
    "alarm",
    "child",
    "hailfinder",
    "hepar2",
    "insurance",
    "sachs",
    "water",
    "win95pts",
]
_BUNDLED = {
    "breast_cancer": load_breast_cancer,
    "digits": load_digits,
    "iris": load_iris,
    "wine": load_wine,
}
_OPENML_NAMES = {"heart": "heart-statlog", "house_votes": "vote"}


def _load(name: str, folder: Path | None, offline: bool) -> tuple[pd.DataFrame, pd.Series]:
    if name in _BUNDLED:
        return _BUNDLED[name](return_X_y=True, as_frame=True)
    if folder is not None:
        plain = folder / f"{name}.csv"
        frame = pd.read_csv(plain if plain.exists() else folder / f"{name}.csv.gz")
        return frame.iloc[:, :-1], frame.iloc[:, -1]
    if offline:
        raise OSError("it is not downloaded here; give its folder with --data")
    return fetch_openml(_OPENML_NAMES.get(name, name), version=1, return_X_y=True, n_retries=1)


def load_tables(
    names: Iterable[str], folder: Path | None, offline: bool = False
) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    """Return the tables that can be had, and say which cannot."""
    tables = {}
    for name in names:
        try:
            tables[name] = _load(name, folder, offline)
        except (OSError, ValueError) as error:
            print(f"Could not get {name} from {folder or 'OpenML'}: {error}")
    return tables
