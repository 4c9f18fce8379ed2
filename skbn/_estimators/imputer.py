"""Filling in missing values with a learned Bayesian network."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skbn._estimators.wrapper import ColumnWrapper
from skbn._kernels.jit import Array
from skbn._learning.models import MODELS
from skbn._network.completing import impute
from skbn._schema.columns import read_columns
from skbn._schema.feature_names import read_fitted_columns
from skbn._schema.frames import join_as_array, with_columns
from skbn._validation import RandomState, all_or_nothing, check_flag, make_rng, quote_some, warn
from skbn.exceptions import SkbnWarning


class BayesianNetworkImputer(OneToOneFeatureMixin, TransformerMixin, ColumnWrapper):
    """Fill in missing numbers and categories from the rest of their rows.

    Observed cells stay as they are, and a frame keeps its columns, index and types, except that
    numbers and dates that came as text are converted. An identifier is not filled in. The values
    are taken to be missing at random, given the observed ones.

    Parameters
    ----------
    structure : structure estimator, default=None
        The learner. None means `EKGABNStructureEstimator`.
    sample_posterior : bool, default=False
        If false, a number gets its mean and a category its likeliest state. If true, each call of
        `transform` draws the parameters and then the values anew, as multiple imputation needs.
        The network then also keeps the weak edges that a search leaves out, so set it before `fit`.
    keep_rules : bool, default=True
        Whether the values obey the rules of the training rows, which ``network_.rules`` lists.
    add_indicator : bool, default=False
        Whether to append a column that marks the missing values, for each column that had any in
        `fit`.
    keep_empty_features : bool, default=False
        Whether a column that had no values in `fit` is kept, and filled with 0. By default it is
        dropped, with a warning.
    random_state : int, RandomState, Generator or None, default=None
        Replaces the learner's own, unless None. It also seeds the series of draws, so a copy of a
        fitted imputer needs another one to draw other values.

    Attributes
    ----------
    structure_ : structure estimator
        The fitted learner.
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
    Rubin (1987). Multiple Imputation for Nonresponse in Surveys. Wiley.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbn import BayesianNetworkImputer
    >>> flowers = load_iris(as_frame=True).frame
    >>> imputer = BayesianNetworkImputer(random_state=0).fit(flowers)
    >>> imputer.transform(flowers.iloc[[0, 149]].assign(target=None))["target"].tolist()
    [0, 2]
    """

    def __init__(
        self,
        structure: Any = None,
        *,
        sample_posterior: bool = False,
        keep_rules: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        random_state: RandomState = None,
    ) -> None:
        self.structure = structure
        self.sample_posterior = sample_posterior
        self.keep_rules = keep_rules
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, interventions: Any = None
    ) -> Self:
        """Learn a network over the columns of `X`.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            Categories, numbers and missing values.
        y : None
            Ignored, so that no label leaks into the features.
        sample_weight : array of shape (n_samples,), default=None
            The weight of each row, as the learner's ``weighting`` says.
        interventions : array of shape (n_samples,), default=None
            For each row, the variable that an experiment set, a list of several, or None.

        Returns
        -------
        self : object
            The fitted imputer.
        """
        with all_or_nothing(self):
            for flag in "sample_posterior", "keep_rules", "add_indicator", "keep_empty_features":
                check_flag(flag, getattr(self, flag))
            structure, columns = self._clone_structure(), read_columns(X)
            plan = structure._plan(columns)
            if self.sample_posterior:
                plan = replace(plan, adds_predictors=True, keeps_weak_edges=True)
                if plan.model is MODELS["auto"]:  # a table of probabilities takes few parents
                    plan = plan.with_model(MODELS["additive"])
            annotated = columns.annotate(sample_weight, interventions)
            self._fit_learner(structure, plan, annotated, columns)
            self.network_, self._n_draws = self.structure_.network_, 0
            self._choose_outputs(annotated.n_rows)
        return self

    def _choose_outputs(self, n_rows: int) -> None:
        """Set the places of the columns that are empty, kept, and marked by an indicator."""
        core = self.network_._core
        self._empty, self._kept, self._marked = list[int](), list[int](), list[int]()
        for place, (name, reading) in enumerate(core.readings.items()):
            # A hidden variable has no values either, but its states are known.
            has_states = name in core.definition and core.schema.header.count_states(name) != 1
            if is_empty := reading.n_missing == n_rows and not has_states:
                self._empty.append(place)
            if self.keep_empty_features or not is_empty:
                self._kept.append(place)
            if self.add_indicator and reading.n_missing:
                self._marked.append(place)
        if dropped := [core.schema.names[p] for p in self._empty if p not in self._kept]:
            warn(
                f"The columns {quote_some(dropped)} have no values, and are dropped. Pass "
                "keep_empty_features=True to have them filled with 0.",
                SkbnWarning,
            )

    def _make_rng(self) -> np.random.Generator:
        """Without a seed each draw is fresh, so that copies of the imputer do not repeat it."""
        self._n_draws += 1
        seed = int(make_rng(self._clone_structure()._seed()).integers(2**62))
        return np.random.default_rng([seed, self._n_draws])

    def transform(self, X: Any) -> Any:
        """Return `X` with its missing values filled in.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            The rows, with the columns seen in `fit`.

        Returns
        -------
        frame or ndarray of shape (n_samples, n_features_out)
            A frame if both `X` and the training data are.
        """
        check_is_fitted(self)
        columns, core = read_fitted_columns(self, X), self.network_._core
        rng = self._make_rng() if self.sample_posterior else None
        filled, gaps = impute(core, columns._replace(names=core.schema.names), self.keep_rules, rng)
        completed = [column for _, column in filled.items()]
        for place in self._empty:
            column = completed[place]
            completed[place] = column.astype(object).where(column.notna(), 0).infer_objects()
            if column.dtype.kind in "iuf":
                completed[place] = completed[place].astype(column.dtype)
        outputs = [completed[place] for place in self._kept]
        for place in self._marked:
            is_filled = gaps.get(core.schema.names[place], False)
            outputs.append(pd.Series(pd.isna(columns.values[place]) | is_filled))
        if columns.labelled and self._column_labels is not None:
            return with_columns(X, self._name_outputs(columns.names), outputs)
        if not outputs:
            return np.empty((columns.n_rows, 0))
        outputs[len(self._kept) :] = [marks.astype(int) for marks in outputs[len(self._kept) :]]
        array = join_as_array(outputs, list(range(len(outputs))))
        return array.astype(X.dtype) if getattr(X, "dtype", None) == "float32" else array

    def _name_outputs(self, names: Any) -> list[Any]:
        of_indicators = [f"missingindicator_{names[place]}" for place in self._marked]
        return [names[place] for place in self._kept] + of_indicators

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : list of str, default=None
            The names of the columns of `X`, if `fit` saw none.

        Returns
        -------
        ndarray of str
            The columns that are kept, and then the indicators.
        """
        return np.array(self._name_outputs(super().get_feature_names_out(input_features)), object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = bool(self.sample_posterior)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
