"""The effect of one treatment on one outcome."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from skbn._data.table import MISSING, Table
from skbn._effects.diagnostics import diagnose
from skbn._effects.question import FEWEST_ROWS, read_study, read_values
from skbn._effects.responses import Roles
from skbn._effects.study import Study
from skbn._kernels.jit import Array
from skbn._network.effects import check_pair
from skbn._schema.columns import Columns, read_columns, read_groups
from skbn._schema.frames import read_vector
from skbn._validation import (
    RandomState,
    all_or_nothing,
    check_flag,
    check_level,
    check_names,
    check_option,
    check_reusable,
    make_rng,
    warn,
)
from skbn.exceptions import EffectWarning

_POOR_OVERLAP, _LEAST_OVERLAP = 0.9, 0.4  # for a warning, and for an estimate at all


class EffectEstimator(BaseEstimator):
    """Estimate what a treatment does to an outcome, adjusted for their common causes.

    It fits additive regressions of the outcome and of the treatment, each judged on held-out rows,
    and is right if either of them is. Missing values are imputed five times, and the interval
    allows for that.

    Parameters
    ----------
    treatment : column
        What is given: a category, a number or a date.
    outcome : column
        What responds. Numbers of over two distinct values are compared by their mean, and anything
        else by the probability of each state.
    adjust_for : list of columns
        All the common causes of the two, and perhaps other causes of the outcome. None of them may
        be affected by the treatment. For a randomised trial, the list may be empty.
    values : pair, default=None
        The baseline of the treatment, and then the value to compare with it. None takes its two
        states in their order, with a word such as "no" or "placebo" first, and warns if text leaves
        that open. For a continuous treatment, None gives the effect of one unit, on average between
        the quartiles.
    population : {"all", "treated"}, default="all"
        Whether to average over all rows, or over those that have the second value.
    level : float, default=0.95
        That of the intervals.
    weighting : {"auto", "counts", "relative"}, default="auto"
        What `sample_weight` means, as for the structure learners.
    random_state : int, RandomState, Generator or None, default=None
        Pass an int to get the same folds and imputations in every fit.

    Attributes
    ----------
    effect_ : pandas.DataFrame
        The columns ``effect``, ``lower`` and ``upper``, with the row ``"mean"`` or one for each
        state of the outcome.
    values_ : tuple
        The two values that were compared.
    diagnostics_ : sklearn.utils.Bunch
        ``overlap`` is the share of the population that comparable rows of both values stand for.
        ``effective_sample_size`` is what the weighted rows of each value are worth. ``balance``
        has each covariate's standardised difference between them, or its correlation with a
        continuous treatment, ``before`` and ``after`` weighting. ``robustness_value`` is the share
        of the remaining variance of both the treatment and the outcome that an unmeasured cause
        would have to explain, for the effect to be zero.
    columns_ : pandas.DataFrame
        How each column that is used was read: its ``kind``, its ``n_missing`` and a ``note``.
    n_features_in_ : int
        The number of columns seen in `fit`.

    References
    ----------
    Robins, Rotnitzky and Zhao (1994). Estimation of regression coefficients when some regressors
    are not always observed. Journal of the American Statistical Association 89, 846–866.

    Chernozhukov et al. (2018). Double/debiased machine learning for treatment and structural
    parameters. The Econometrics Journal 21, C1–C68.

    Examples
    --------
    >>> from skbn import EffectEstimator, datasets
    >>> patients = datasets.load_network("asia").sample(5000, random_state=0)
    >>> model = EffectEstimator("bronc", "dysp", adjust_for=["smoke"], values=("no", "yes"))
    >>> model.fit(patients).effect_["effect"].round(1).to_dict()
    {'yes': 0.7, 'no': -0.7}
    """

    def __init__(
        self,
        treatment: Hashable,
        outcome: Hashable,
        *,
        adjust_for: Any,
        values: Any = None,
        population: str = "all",
        level: float = 0.95,
        weighting: str = "auto",
        random_state: RandomState = None,
    ) -> None:
        self.treatment = treatment
        self.outcome = outcome
        self.adjust_for = adjust_for
        self.values = values
        self.population = population
        self.level = level
        self.weighting = weighting
        self.random_state = random_state

    def fit(self, X: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Estimate the effect.

        Parameters
        ----------
        X : frame of shape (n_samples, n_columns)
            It holds the treatment, the outcome and the covariates. Other columns are not read.
        sample_weight : array of shape (n_samples,), default=None
            The weight of each row, as `weighting` says.
        groups : array of shape (n_samples,), default=None
            The person, school or other unit of each row, if rows of one unit are alike.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        given = read_columns(X)
        with all_or_nothing(self):
            self._check_parameters(given)
            columns = given.select([self.treatment, self.outcome, *self.adjust_for])
            units = None if groups is None else read_groups(groups, given.n_rows)
            # As groups, the rows' own numbers follow them through all that drops or repeats rows.
            columns = columns.annotate(sample_weight, groups=np.arange(given.n_rows))
            self._schema, table, roles = read_study(
                columns, self.treatment, self.outcome, self.weighting
            )
            pair = None if self.values is None else list(self.values)
            self._values = read_values(self._schema, table, self.treatment, pair)
            if self.population == "treated" and self.treatment not in table.header.coded_index:
                raise ValueError(
                    f"{self.treatment!r} is continuous, so no rows are the treated. Use "
                    "population='all', and effect(subgroup) for some of the rows."
                )
            treated, rng = 1 if self.population == "treated" else None, make_rng(self.random_state)
            self._study, completed = Study.run(
                table, roles, self._values.cells, treated, units, rng
            )
            self._header, self._n_rows = table.header, given.n_rows
            self._commonest = np.array([counts[:-1].argmax() for counts in table.state_counts])
            self.values_, self.n_features_in_ = tuple(self._values.labels[:2]), len(given.names)
            self.columns_ = self._schema.describe()
            self._diagnose(completed, roles)
            self.effect_ = self.effect()
        return self

    def _check_parameters(self, columns: Columns) -> None:
        check_reusable("adjust_for", self.adjust_for)
        if not pd.api.types.is_list_like(self.adjust_for):
            raise TypeError(f"adjust_for must be a list of columns; got {self.adjust_for!r}.")
        check_names("treatment", [self.treatment], columns.names)
        check_names("outcome", [self.outcome], columns.names)
        check_names("adjust_for", self.adjust_for, columns.names)
        if len({self.treatment, self.outcome} - {*self.adjust_for}) < 2:
            raise ValueError("The treatment and the outcome must differ, and not be in adjust_for.")
        if self.values is not None:
            check_pair(self.values)
        check_option("population", self.population, ["all", "treated"])
        check_level("level", self.level)

    def _diagnose(self, completed: Table, roles: Roles) -> None:
        found = diagnose(self._study, completed, roles)
        names = pd.Index([completed.names[v] for v in roles.covariates], tupleize_cols=False)
        balance = pd.DataFrame(found.balance, names, ["before", "after"])
        self.diagnostics_ = Bunch(
            overlap=found.overlap,
            effective_sample_size=pd.Series(found.effective_sizes, list(self.values_)),
            balance=balance.loc[[name for name in self._schema.names if name in names]],
            robustness_value=found.robustness,
        )
        if found.overlap >= _POOR_OVERLAP:
            return
        message = (
            f"The overlap is poor: only {found.overlap:.0%} of the population has comparable rows "
            f"with both values of {self.treatment!r}, which differ most in "
            f"{balance['before'].idxmax() if len(balance) else 'number'!r}."
        )
        remedy = "Leave out the rows that could have only one of them, or try population='treated'."
        if found.overlap < _LEAST_OVERLAP:
            raise ValueError(f"{message} {remedy}")
        warn(f"{message} The interval is wider for that. {remedy}", EffectWarning)

    def effect(self, subgroup: Any = None, *, ratio: bool = False) -> pd.DataFrame:
        """Return the effect among some of the training rows, or as a ratio.

        Parameters
        ----------
        subgroup : boolean array of shape (n_samples,), default=None
            Marks rows of the table that was fitted, such as ``X["age"] > 65``. It must not depend
            on anything that the treatment affects. None means all rows.
        ratio : bool, default=False
            Whether to divide the probabilities of a category, and so get risk ratios.

        Returns
        -------
        pandas.DataFrame
            It is shaped like ``effect_``.
        """
        check_is_fitted(self)
        check_flag("ratio", ratio)
        if ratio and self._is_mean:
            raise ValueError(f"{self.outcome!r} is a number, so it has no risk ratio.")
        factors = np.zeros(len(self._values.cells))
        factors[:2] = np.array([-1, 1]) / self._values.unit
        found = self._study.combine(factors, self.level, self._choose_rows(subgroup), ratio)
        if ratio:
            return self._label(np.exp(found.clip(max=700)))
        return self._label(found if self._is_mean else found.clip(-1, 1), is_difference=True)

    def _choose_rows(self, subgroup: Any) -> Array | bool:
        if subgroup is None:
            return True
        marks = read_vector(subgroup)
        if marks.dtype.kind != "b" or marks.shape != (self._n_rows,) or pd.isna(marks).any():
            raise ValueError(f"subgroup must be True or False for each of {self._n_rows:,} rows.")
        is_chosen = np.asarray(marks, bool)[self._study.origins]
        if self._study.count_fewest(is_chosen) < FEWEST_ROWS:
            raise ValueError(f"subgroup needs {FEWEST_ROWS} or more rows with each of the values.")
        return is_chosen

    @property
    def _is_mean(self) -> bool:
        return self.outcome in self._header.continuous_index

    def _in_units(self, numbers: Array, is_difference: bool) -> Any:
        scale = self._header.scales[self._header.continuous_index[self.outcome]]
        numbers = scale.deviation * numbers + (0 if is_difference else scale.mean)
        return self._schema.decode_numbers(self.outcome, numbers, is_difference)

    def _label(self, found: Array, is_difference: bool = False) -> pd.DataFrame:
        columns = dict(zip(["effect", "lower", "upper"], found, strict=True))
        if not self._is_mean:
            return pd.DataFrame(columns, self._schema.index_states([self.outcome]))
        means = {key: self._in_units(columns[key], is_difference) for key in columns}
        return pd.DataFrame(means, ["mean"])

    def _trace(self, level: Any) -> tuple[list[Any], pd.DataFrame]:
        """Return values of the treatment, and the outcome under each, as `Experiment` does."""
        check_is_fitted(self)
        _, places = np.unique(self._values.cells, return_index=True)
        if level is not None:
            check_level("interval", level)
        factors = np.eye(len(self._values.cells))[places]
        found = pd.concat(self._label(self._study.combine(row, level or 0.5)) for row in factors)
        labels = [self._values.labels[place] for place in places]
        return labels, found if level else found[["effect"]]

    def predict(self, X: Any) -> Any:
        """Return the effect for each row, given its covariates.

        Parameters
        ----------
        X : frame of shape (n_samples, n_columns)
            It holds the covariates. A missing one is taken at its mean, or its commonest state.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_states)
            The change in the outcome's mean, in the probability of the last of its two states, or
            in that of each of more states.
        """
        check_is_fitted(self)
        given = read_columns(X)
        check_names("adjust_for", self.adjust_for, given.names)
        rows = Table.unobserved(self._header, given.n_rows)
        if len(self.adjust_for):
            encoded = self._schema.encode(given.select(self.adjust_for), self._n_rows).rows
            for name in rows.names:
                rows[name][:] = encoded[name]
        rows.codes[:] = np.where(rows.codes == MISSING, self._commonest[:, None], rows.codes)
        for scale, values in zip(rows.scales, rows.values, strict=True):
            values[:] = np.nan_to_num((values - scale.mean) / scale.deviation)
        effects = self._study.predict(rows, self._values.cells[:2]) / self._values.unit
        if self._is_mean:
            return self._in_units(effects[0], is_difference=True)
        return effects[1] if len(effects) == 2 else effects.T

    def __sklearn_is_fitted__(self) -> bool:
        return "diagnostics_" in vars(self)
