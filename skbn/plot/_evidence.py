"""The cells of one row that moved its prediction."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from skbn._schema.columns import read_columns
from skbn._validation import check_integer
from skbn.plot._axes import get_axes
from skbn.plot._cards import as_text, name_state

_FOR, _AGAINST = "#0072B2", "#D55E00"
_INCHES_PER_BAR = 0.3


class EvidenceDisplay:
    """How far each cell of one row moves a prediction, against leaving that cell missing.

    Parameters
    ----------
    changes : pandas.Series
        One row of ``explain``, indexed by the labels of the bars.
    label : str, default=""
        What has changed.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    bars_ : matplotlib BarContainer
        The bars, the longest first.

    Examples
    --------
    >>> from skbn import BayesianNetworkClassifier, datasets
    >>> from skbn.plot import EvidenceDisplay
    >>> X = datasets.load_network("asia").sample(2000, random_state=0)
    >>> y = X.pop("bronc")
    >>> model = BayesianNetworkClassifier(random_state=0).fit(X, y)
    >>> len(EvidenceDisplay.from_estimator(model, X, row=0, max_features=3).bars_)
    3
    """

    def __init__(self, changes: pd.Series, *, label: str = "") -> None:
        self.changes = changes
        self.label = label

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        row: int | None = None,
        max_features: int = 12,
        ax: Any = None,
    ) -> Self:
        """Explain one row and draw it.

        Parameters
        ----------
        estimator : BayesianNetworkClassifier or BayesianNetworkRegressor
            A fitted one, or a search over one.
        X : frame or array of shape (n_samples, n_features), or pandas.Series
            The rows, or one row.
        row : int, default=None
            The position of the row to explain. It is needed if there are several.
        max_features : int, default=12
            The most bars to draw.
        ax : matplotlib Axes, default=None
            Where to draw. None means a new figure.

        Returns
        -------
        EvidenceDisplay
            The display, with all the numbers in ``changes``.
        """
        model = getattr(estimator, "best_estimator_", estimator)
        if not hasattr(model, "explain"):
            raise TypeError(
                "estimator must be a BayesianNetworkClassifier or a BayesianNetworkRegressor. Of "
                f"a pipeline, pass the last step and the rows that reach it; got {estimator!r}."
            )
        X = X.to_frame().T if isinstance(X, pd.Series) else X
        check_integer("row", row, 0, also=[None])
        columns, place = read_columns(X), row or 0
        if place >= columns.n_rows or (row is None and columns.n_rows > 1):
            raise ValueError(f"X has {columns.n_rows:,} rows. Pass the position of one as row.")
        cells = [column[place : place + 1] for column in columns.values]
        chosen = pd.DataFrame(dict(zip(columns.names, cells, strict=True)))
        if not columns.labelled:
            chosen = chosen.to_numpy()
        changes, predicted = model.explain(chosen).iloc[0], model.predict(chosen)[0]
        labels = [f"{n} = {_name_cell(c[0])}" for n, c in zip(changes.index, cells, strict=True)]
        if is_classifier(model):
            chance = model.predict_proba(chosen).max()
            label = f"change in the log odds of {predicted}, whose probability is {chance:.2f}"
        else:
            label = f"change in the prediction, which is {_name_cell(predicted)}"
        return cls(changes.set_axis(labels), label=label).plot(ax, max_features=max_features)

    def plot(self, ax: Any = None, *, max_features: int = 12) -> Self:
        """Draw the largest changes.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None means a new figure.
        max_features : int, default=12
            The most bars to draw.

        Returns
        -------
        EvidenceDisplay
            This display.
        """
        check_integer("max_features", max_features, 1)
        shown = self.changes.sort_values(key=abs, ascending=False, kind="stable")[:max_features]
        self.ax_ = ax = get_axes(ax, (6.4, 1.2 + _INCHES_PER_BAR * len(shown)))
        self.figure_, places = ax.figure, range(len(shown))
        self.bars_ = ax.barh(places, shown, color=np.where(shown > 0, _FOR, _AGAINST))
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_yticks(places, list(map(as_text, shown.index)), parse_math=False)
        ax.set_ylim(len(shown) - 0.4, -0.6)
        ax.set_xlabel(as_text(self.label), parse_math=False)
        return self


def _name_cell(cell: Any) -> str:
    if pd.isna(cell) is True:
        return name_state(None)
    return f"{cell:.6g}" if isinstance(cell, float | np.floating) else name_state(cell)
