"""Filling in missing values with a learned Bayesian network."""

from typing import Any, Self

from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skbn._estimators.wrapper import ColumnWrapper
from skbn._network.completing import impute
from skbn._schema.columns import read_columns
from skbn._schema.feature_names import read_fitted_columns
from skbn._schema.frames import join_as_array, with_columns
from skbn._validation import RandomState, all_or_nothing, check_flag, make_rng, warn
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
    random_state : int, RandomState, Generator or None, default=None
        Replaces the learner's own, unless None. It also seeds the series of draws.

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
        random_state: RandomState = None,
    ) -> None:
        self.structure = structure
        self.sample_posterior = sample_posterior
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
            check_flag("sample_posterior", self.sample_posterior)
            structure, columns = self._clone_structure(), read_columns(X)
            annotated = columns.annotate(sample_weight, interventions)
            self._fit_learner(structure, structure._plan(columns), annotated, columns)
            self.network_ = self.structure_.network_
            self._seeds = make_rng(structure._seed()).spawn(1)[0]
            if empty := [
                name for name, states in self.network_.states.items() if states == (None,)
            ]:
                warn(
                    f"The columns {empty} have no values, so they cannot be filled in.", SkbnWarning
                )
        return self

    def transform(self, X: Any) -> Any:
        """Return `X` with its missing values filled in.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            The rows, with the columns seen in `fit`.

        Returns
        -------
        frame or ndarray of shape (n_samples, n_features)
            A frame if both `X` and the training data are. A column of an integer type gets the
            nearest whole numbers.
        """
        check_is_fitted(self)
        columns, core = read_fitted_columns(self, X), self.network_._core
        rng = self._seeds.spawn(1)[0] if self.sample_posterior else None
        filled = impute(core, columns._replace(names=core.schema.names), True, rng)
        completed = [column for _, column in filled.items()]
        if columns.labelled and self._column_labels is not None:
            return with_columns(X, columns.names, completed)
        array = join_as_array(completed, list(range(len(completed))))
        return array.astype(X.dtype) if getattr(X, "dtype", None) == "float32" else array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = bool(self.sample_posterior)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
