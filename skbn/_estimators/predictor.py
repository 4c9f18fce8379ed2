"""What the classifier and the regressor share: reading rows, and explaining predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skbn._data.table import ABSENT, MISSING, Table
from skbn._estimators.wrapper import SupervisedWrapper
from skbn._kernels.jit import Array
from skbn._network.network import BayesianNetwork
from skbn._schema.columns import Columns
from skbn._schema.feature_names import read_fitted_columns


class Predictor(SupervisedWrapper, ABC):
    """Predicts the last variable of its network from the others."""

    network_: BayesianNetwork

    @abstractmethod
    def _make_gauge(self, rows: Table) -> Callable[[Table], Array]:
        """Return what measures the prediction for these rows, also once a column is hidden."""

    @property
    def _features(self) -> tuple[Hashable, ...]:
        return self.network_._core.schema.names[:-1]

    def _list_linked(self) -> dict[int, Hashable]:
        """Return the features that have edges, by their places."""
        linked = {name for edge in self.network_.edges for name in edge}
        return {place: name for place, name in enumerate(self._features) if name in linked}

    def _encode(self, X: Any) -> Table:
        check_is_fitted(self)
        values = read_fitted_columns(self, X).values
        # New values in a column without edges are worth no warning.
        used = self._list_linked() or {0: self._features[0]}
        columns = Columns(tuple(used.values()), [values[place] for place in used], labelled=True)
        return self.network_._core.encode_evidence(columns).rows

    def explain(self, X: Any) -> pd.DataFrame:
        """Return how far each cell moves its row's prediction, against leaving it missing.

        For a classifier that is the change in the log odds of the predicted class, and for a
        regressor the change in the mean. The changes need not add up to anything: two columns that
        say the same thing each move the prediction little.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            The rows to explain.

        Returns
        -------
        pandas.DataFrame of shape (n_samples, n_features)
            The changes, with the index and the columns of `X`. A missing value has 0.
        """
        rows = self._encode(X)
        gauge, changes = self._make_gauge(rows), np.zeros((rows.n_rows, self.n_features_in_))
        with_all = gauge(rows)
        for place, name in self._list_linked().items():
            without = rows.copy()
            if name in rows.header.continuous_index:
                without[name][:] = ABSENT if rows.header.can_be_absent(name) else np.nan
            else:
                states = rows.header.get_coded(name).states
                without[name][:] = states.index(None) if None in states else MISSING
            changes[:, place] = with_all - gauge(without)
        labels = pd.Index(self._features, tupleize_cols=False)
        return pd.DataFrame(changes, X.index if isinstance(X, pd.DataFrame) else None, labels)
