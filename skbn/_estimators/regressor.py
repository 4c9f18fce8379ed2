"""Regression with a learned Bayesian network."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from skbn._data.table import Table
from skbn._estimators.predictor import Predictor
from skbn._inference.forecasts import Forecast
from skbn._kernels.jit import Array
from skbn._learning.models import AdditiveModel
from skbn._learning.plan import Plan
from skbn._network.questions import read_levels
from skbn._search.trees import TreeSearch
from skbn._validation import RandomState, all_or_nothing, check_flag, check_option


class BayesianNetworkRegressor(RegressorMixin, Predictor):
    """Predict a number, and its spread, with a Bayesian network over it and the features.

    The columns may hold text or numbers. Missing and unseen values are summed out.

    Parameters
    ----------
    structure : structure estimator, default=None
        The learner. None means `EKGABNStructureEstimator`. Its constraints may name `y` by its
        name, or as "target".
    target_last : bool or "auto", default="auto"
        Whether the target is barred from having children other than required ones, so that it is
        one regression on all the features that help. "auto" does so for an additive network,
        where it predicts better, unless that is a tree or an order names the target.
    random_state : int, RandomState, Generator or None, default=None
        Replaces the learner's own, unless None.

    Attributes
    ----------
    structure_ : structure estimator
        The fitted learner. The target is its last variable.
    network_ : BayesianNetwork
        The network that it learned.
    columns_ : pandas.DataFrame
        How each column was read: its ``kind``, its ``n_missing`` and a ``note``.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their labels, if all are strings.

    References
    ----------
    McCullagh (1980). Regression models for ordinal data. Journal of the Royal Statistical Society
    B 42, 109–142.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skbn import BayesianNetworkRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = BayesianNetworkRegressor(random_state=0).fit(X, y)
    >>> model.predict_quantiles(X.head(3), [0.05, 0.95]).shape
    (3, 2)
    """

    def __init__(
        self,
        structure: Any = None,
        *,
        target_last: bool | str = "auto",
        random_state: RandomState = None,
    ) -> None:
        self.structure = structure
        self.target_last = target_last
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, interventions: Any = None) -> Self:
        """Learn the network over `X` and `y`.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            Categories, numbers and missing values.
        y : array of shape (n_samples,)
            The numbers to predict. They count as continuous, however few distinct ones there are.
        sample_weight : array of shape (n_samples,), default=None
            The weight of each row, as the learner's ``weighting`` says.
        interventions : array of shape (n_samples,), default=None
            For each row, the variable that an experiment set, a list of several, or None.

        Returns
        -------
        self : object
            The fitted regressor.
        """
        with all_or_nothing(self):
            target = self._read_target(y)
            numbers = check_array(target, ensure_2d=False, dtype=float, input_name="y")
            self._fit_structure(
                X, pd.Series(numbers, name=target.name), sample_weight, interventions
            )
            self.network_ = self.structure_.network_
        return self

    def _aim(self, plan: Plan, target: Hashable) -> Plan:
        plan, is_last = super()._aim(plan, target), self.target_last
        constraints = plan.constraints
        is_free = isinstance(plan.model, AdditiveModel) and not isinstance(plan.search, TreeSearch)
        if isinstance(is_last, str):
            check_option("target_last", is_last, ["auto", True, False])
            is_last = (
                is_free and target not in constraints.tiers and target not in constraints.order
            )
        check_flag("target_last", is_last)
        if not is_last:
            return plan
        constraints = replace(constraints, sink=target)
        return replace(plan, constraints=constraints, adds_predictors=True)

    def _forecast(self, rows: Table, levels: Any = ()) -> Forecast:
        return self.network_._core.engine.forecast(rows, self.network_.nodes[-1], np.array(levels))

    def _make_gauge(self, rows: Table) -> Callable[[Table], Array]:
        return lambda given: self._forecast(given).means

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the mean of the target, given each row.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            The rows.
        return_std : bool, default=False
            Whether to return the standard deviations too.

        Returns
        -------
        mean : ndarray of shape (n_samples,)
            The predictions.
        std : ndarray of shape (n_samples,)
            The spread of the target among such rows. Only returned if `return_std` is true.
        """
        check_flag("return_std", return_std)
        means, deviations, _ = self._forecast(self._encode(X))
        return (means, deviations) if return_std else means

    def predict_quantiles(self, X: Any, quantiles: Any) -> Array:
        """Return quantiles of the target, given each row.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            The rows.
        quantiles : float or list of float
            Levels between 0 and 1. ``[0.05, 0.95]`` gives 90% prediction intervals.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            A column for each level.
        """
        levels = read_levels([None] if quantiles is None else quantiles)
        return self._forecast(self._encode(X), levels).quantiles
