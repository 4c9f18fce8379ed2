"""Nested parameters for estimators whose `structure` may be left at its default."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, ClassVar, Self

import pandas as pd
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.utils import Tags, assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from skbn._estimators.base import BaseStructureEstimator, tag_as_discrete
from skbn._estimators.genetic import EKGABNStructureEstimator
from skbn._learning.plan import Plan
from skbn._schema.columns import Columns, read_columns
from skbn._validation import RandomState


class StructureWrapper(BaseEstimator):
    """Makes ``structure__max_parents`` and the like work while `structure` is None."""

    structure: Any
    random_state: RandomState
    __metadata_request__fit: ClassVar = {"interventions": True}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include the parameters of the structure learner, as ``structure__name``. They
            are included also if `structure` is None.

        Returns
        -------
        dict
            The value of each parameter, by its name.
        """
        parameters = super().get_params(deep)
        if deep and self.structure is None:
            nested = EKGABNStructureEstimator().get_params()
            parameters |= {f"structure__{name}": value for name, value in nested.items()}
        return parameters

    def set_params(self, **params: Any) -> Self:
        """Set parameters, also those of the structure learner.

        Parameters
        ----------
        **params : dict
            The new values. ``structure__name`` sets a parameter of the learner, which starts from
            the default one if `structure` is None.

        Returns
        -------
        self : object
            The estimator.
        """
        if params.get("structure", self.structure) is None:
            default = EKGABNStructureEstimator()
            defaults = {f"structure__{name}": value for name, value in default.get_params().items()}
            # Restating a default changes nothing, so that set_params(**get_params()) is neutral.
            params = {k: v for k, v in params.items() if k not in defaults or v is not defaults[k]}
            if any(name.startswith("structure__") for name in params):
                params["structure"] = default
        return super().set_params(**params)

    def _clone_structure(self) -> BaseStructureEstimator:
        """Return a learner to fit, with this estimator's seed if it has one."""
        if self.structure is not None and not isinstance(self.structure, BaseStructureEstimator):
            raise TypeError(
                "structure must be one of skbn's structure estimators, such as "
                f"EKGABNStructureEstimator(), or None; got {self.structure!r}."
            )
        structure = EKGABNStructureEstimator() if self.structure is None else clone(self.structure)
        if self.random_state is not None and "random_state" in structure.get_params(deep=False):
            structure.set_params(random_state=self.random_state)
        return structure

    def _missing(self) -> Any:
        inner = self.structure
        return (
            inner._missing()
            if isinstance(inner, StructureWrapper)
            else getattr(inner, "missing", None)
        )

    def __sklearn_tags__(self) -> Tags:
        return tag_as_discrete(super().__sklearn_tags__(), self._missing())


class ColumnWrapper(StructureWrapper):
    """Uses the network of `structure` to predict columns, and not for its graph."""

    structure_: BaseStructureEstimator
    n_features_in_: int

    def _fit_learner(
        self, structure: BaseStructureEstimator, plan: Plan, columns: Columns, features: Columns
    ) -> None:
        plan = replace(plan, options=replace(plan.options, predicts=True))
        self.structure_ = structure._fit_plan(plan, columns, columns)
        structure._remember_columns(self, features, plan)

    @property
    def columns_(self) -> pd.DataFrame:
        """How each column of `X` was read: its ``kind``, its ``n_missing`` and a ``note``."""
        check_is_fitted(self)
        return self.structure_.columns_.iloc[: self.n_features_in_]

    def __sklearn_is_fitted__(self) -> bool:
        return "structure_" in vars(self)


class SupervisedWrapper(ColumnWrapper):
    """Fits `structure` on the features and the target together."""

    def _read_target(self, y: Any) -> pd.Series:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        values = column_or_1d(y, warn=True)
        if pd.isna(values).any():
            raise ValueError("y has missing values (NaN or None). Drop the rows that lack it.")
        assert_all_finite(values, input_name="y")
        return pd.Series(values, name=getattr(y, "name", None))

    def _read_classes(self, y: Any) -> pd.Series:
        target = self._read_target(y)
        check_classification_targets(target.to_numpy())
        return target

    def _aim(self, plan: Plan, target: Hashable) -> Plan:
        """Return the learner's plan, made fit for predicting the `target`."""
        return plan.with_target(target, augmented=False)

    def _fit_structure(
        self, X: Any, y: pd.Series, sample_weight: Any, interventions: Any
    ) -> Columns:
        """Set ``structure_``, and return the columns that it was fitted on."""
        structure, features = self._clone_structure(), read_columns(X)
        plan, columns = structure._plan_with_target(features, y, not is_regressor(self))
        plan = self._aim(plan, columns.target)
        columns = columns.annotate(sample_weight, interventions)
        self._fit_learner(structure, plan, columns, features)
        return columns

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
