"""What all structure estimators share: the way of one fit, and scoring rows."""

import math
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skbn._data.arranging import arrange
from skbn._io import pgmpy_bridge
from skbn._kernels.jit import Array
from skbn._learning.cautions import warn_of_barred_edges, warn_of_spikes
from skbn._learning.fitting import fit_nodes, is_slow_to_fit
from skbn._learning.forms import choose_form
from skbn._learning.hidden import with_hidden
from skbn._learning.learn import learn
from skbn._learning.models import score_families
from skbn._learning.plan import Plan
from skbn._learning.predictors import add_predictors
from skbn._network.core import Core
from skbn._network.network import BayesianNetwork
from skbn._schema.columns import Columns, read_columns
from skbn._schema.feature_names import read_fitted_columns, remember_columns
from skbn._schema.frames import read_vector
from skbn._schema.series import warn_of_series
from skbn._schema.training import read_training_table
from skbn._search.problem import Outcome
from skbn._validation import RandomState, UnknownNameError, all_or_nothing, make_rng

_SHARE_OF_THE_SEARCH = 0.6  # of max_time, if fitting the nodes takes long too
_HISTORY_COLUMNS = pd.Index(["best_fitness", "mean_fitness", "elapsed"])


def tag_as_discrete(tags: Tags, missing: Any) -> Tags:
    tags.input_tags.categorical = True
    tags.input_tags.allow_nan = missing != "error"
    return tags


class BaseStructureEstimator(BaseEstimator, ABC):
    """The interface of every structure estimator."""

    # As with the groups of a splitter, nobody passes these and wants them ignored.
    __metadata_request__fit: ClassVar = {"interventions": True}
    __metadata_request__score: ClassVar = {"interventions": True}

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, interventions: Any = None
    ) -> Self:
        """Learn the graph and its probability tables.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_variables)
            Categories of any hashable type, numbers, dates, durations and missing values.
        y : array of shape (n_samples,), default=None
            The class of a tree-augmented network. Ignored by other learners.
        sample_weight : array of shape (n_samples,), default=None
            The weight of each row, as `weighting` says. A row of weight 0 is left out.
        interventions : array of shape (n_samples,), default=None
            For each row, the variable that an experiment set, a list of several, or None.
            A DataFrame of booleans, with a column for each such variable, serves too.

        Returns
        -------
        self : object
            The fitted learner.
        """
        return self._fit(X, y, sample_weight, interventions)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, interventions: Any, groups: Any = None
    ) -> Self:
        columns = given = read_columns(X)
        with all_or_nothing(self):
            if y is not None and self._takes_class_from_y():
                plan, columns = self._plan_with_target(given, y, is_class=True)
            else:
                plan = self._plan(given)
            return self._fit_plan(
                plan, columns.annotate(sample_weight, interventions, groups), given
            )

    def _plan_with_target(self, features: Columns, y: Any, is_class: bool) -> tuple[Plan, Columns]:
        """The parameters may call `y` by its name, or by the one that it has when that is lost."""
        columns = features.with_target(y, is_class)
        try:
            return self._plan(columns), columns
        except UnknownNameError as error:
            unnamed = features.with_target(read_vector(y), is_class)
            if str(error.name) != unnamed.target:
                if columns.target == unnamed.target:
                    error.add_note(f"y has no name here, so it is called {unnamed.target!r}.")
                raise
        return self._plan(unnamed), unnamed

    @abstractmethod
    def _plan(self, columns: Columns) -> Plan:
        """Check the parameters against the columns' names, and say what to do."""

    @abstractmethod
    def _seed(self) -> RandomState: ...

    def _takes_class_from_y(self) -> bool:
        return False

    def _keep_details(self, outcome: Outcome) -> None:
        """Set the fitted attributes that only this estimator has."""

    def _fit_plan(self, plan: Plan, columns: Columns, expected: Columns) -> Self:
        """Fit on `columns`. Later rows must have those that are `expected`."""
        began, rng = time.perf_counter(), make_rng(self._seed())
        plan = with_hidden(plan, columns)
        constraints = plan.constraints
        options = replace(plan.options, linked=frozenset(constraints.linked))
        readings, table = read_training_table(columns, options, finds_rules=True)
        plan = plan.with_model(plan.model.settle(table))
        searched, isolated = arrange(table, constraints.linked)
        if options.target in searched.names:
            searched = replace(searched, target=searched.names.index(options.target))
        plan.model.check_required(searched, constraints.required)
        plan.model.check(searched, plan.criteria)
        if plan.chooses_form:
            plan = choose_form(plan, searched)
        if plan.search is not None:
            warn_of_series(columns)
        searching, deadline = plan, math.inf  # in a bootstrap, the limit is that of one resample
        if plan.resampling is None and is_slow_to_fit(plan, searched):
            searching = replace(plan, max_time=_SHARE_OF_THE_SEARCH * plan.max_time)
            deadline = began + plan.max_time
        outcome = learn(searching, searched, rng, began=began)
        graph = (
            add_predictors(plan, searched, outcome.graph, rng)
            if plan.adds_predictors
            else outcome.graph
        )
        joined = fit_nodes(plan, searched, graph, columns.names, rng, deadline)
        apart = fit_nodes(plan, isolated, [()] * len(isolated.names), columns.names, rng)
        warn_of_barred_edges(plan, joined.families)
        warn_of_spikes(plan, searched, joined.families)

        nodes = joined.nodes | apart.nodes
        core = Core({name: nodes[name] for name in readings if name in nodes}, readings)
        self.network_ = BayesianNetwork._from_core(core)
        self.score_ = score_families(plan.reported, joined.families + apart.families)
        history = np.array(outcome.history or [(0.0, 0.0, 0.0)])
        if not outcome.history:
            history[:, :2] = score_families(plan.criteria, joined.families)
        history[:, :2] += score_families(plan.criteria, apart.families)
        self.history_ = pd.DataFrame(history, columns=_HISTORY_COLUMNS.copy())
        self.n_iter_ = max(len(history) - 1, 1)
        self._keep_details(outcome)
        self._remember_columns(self, expected, plan)
        return self

    def _remember_columns(self, estimator: Any, columns: Columns, plan: Plan) -> None:
        """Set what this learner, or an estimator that wraps it, checks later rows by."""
        names = plan.options.never_missing
        states = self.network_.states if names else {}
        remember_columns(estimator, columns, {name: states.get(name, ()) for name in names})

    @property
    def columns_(self) -> pd.DataFrame:
        """How each column was read: its ``kind``, its ``n_missing`` and a ``note``."""
        check_is_fitted(self)
        return self.network_._core.schema.describe()

    @cached_property
    def dag_(self) -> Any:
        """The graph, as a ``pgmpy.base.DAG``."""
        check_is_fitted(self)
        return pgmpy_bridge.to_dag(self.network_.parents)

    def score_samples(
        self, X: Any, *, unseen: str = "marginalize", interventions: Any = None
    ) -> Array:
        """Return the log-likelihood of each row, with missing values summed out.

        A continuous variable counts by its density, so fits with different bins can be compared.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_variables)
            Rows with the columns seen in `fit`.
        unseen : {"marginalize", "rare"}, default="marginalize"
            Whether a category that `fit` never saw is summed out too, or counts as rarer than any
            that it saw. Choose "rare" to find odd rows.
        interventions : array of shape (n_samples,), default=None
            For each row, the variable that an experiment set, a list of several, or None.
            Their values are taken as given.

        Returns
        -------
        ndarray of shape (n_samples,)
            The natural logarithms.
        """
        columns = self._read_rows(X, None).annotate(None, interventions)
        return self.network_._core.score(columns, unseen)

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, interventions: Any = None
    ) -> float:
        """Return the mean of `score_samples`, with unseen categories counted as rare.

        Summed out, they would favour the model that has seen the fewest.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_variables)
            Rows with the columns seen in `fit`.
        y : array of shape (n_samples,), default=None
            It counts only if the network took its class from `y` in `fit`.
        sample_weight : array of shape (n_samples,), default=None
            The weights of the mean.
        interventions : array of shape (n_samples,), default=None
            The variables that were set in each row, as in `score_samples`.

        Returns
        -------
        float
            The mean log-likelihood of a row.
        """
        columns = self._read_rows(X, y).annotate(sample_weight, interventions)
        scores = self.network_._core.score(columns, "rare")
        return float(np.average(scores, weights=columns.weights))

    def _read_rows(self, X: Any, y: Any) -> Columns:
        check_is_fitted(self)
        columns, nodes = read_fitted_columns(self, X), self.network_._core.schema.names
        if y is not None and len(nodes) > len(columns.names):
            columns = columns.with_target(y)
        return columns._replace(names=nodes[: len(columns.names)])

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in vars(self)
