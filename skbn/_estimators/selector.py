"""Feature selection by the Markov blanket of the class."""

from typing import Any, Self

import numpy as np
from scipy.stats import chi2_contingency
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from skbn._estimators.wrapper import SupervisedWrapper
from skbn._kernels.jit import Array
from skbn._schema.columns import Columns
from skbn._schema.feature_names import make_header, read_fitted_columns
from skbn._schema.frames import join_as_array, select_as_frame
from skbn._validation import RandomState, all_or_nothing, check_integer, warn
from skbn.exceptions import SkbnWarning

_LEVELS = 0.2, 0.4, 0.6, 0.8  # at which a continuous feature is cut, to be ranked


class MarkovBlanketSelector(SelectorMixin, SupervisedWrapper):
    """Keep the features that are parents, children or spouses of the class.

    Given these, the others say nothing more about the class.

    Parameters
    ----------
    structure : structure estimator, default=None
        The learner. None means `EKGABNStructureEstimator`. Its constraints may name the class by
        the name of `y`, or as "class".
    min_features : int, default=1
        If the blanket has fewer features, those that depend most on the class make up the number,
        with a warning. A later step of a pipeline would fail on none.
    random_state : int, RandomState, Generator or None, default=None
        Replaces the learner's own, unless None.

    Attributes
    ----------
    support_ : ndarray of bool, of shape (n_features,)
        Which features are kept.
    structure_ : structure estimator
        The fitted learner. The class is its last variable.
    columns_ : pandas.DataFrame
        How each column was read: its ``kind``, its ``n_missing`` and a ``note``.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their labels, if all are strings.

    References
    ----------
    Koller and Sahami (1996). Toward optimal feature selection. International Conference on Machine
    Learning.

    Examples
    --------
    >>> from skbn import MarkovBlanketSelector, datasets
    >>> X = datasets.load_network("asia").sample(5000, random_state=0)
    >>> y = X.pop("bronc")
    >>> MarkovBlanketSelector(random_state=0).fit(X, y).get_feature_names_out().tolist()
    ['smoke', 'either', 'dysp']
    """

    def __init__(
        self, structure: Any = None, *, min_features: int = 1, random_state: RandomState = None
    ) -> None:
        self.structure = structure
        self.min_features = min_features
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, interventions: Any = None) -> Self:
        """Learn a network over `X` and `y`, and find the Markov blanket of `y`.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            Categories, numbers and missing values.
        y : array of shape (n_samples,)
            The classes.
        sample_weight : array of shape (n_samples,), default=None
            The weight of each row, as the learner's ``weighting`` says.
        interventions : array of shape (n_samples,), default=None
            For each row, the variable that an experiment set, a list of several, or None.

        Returns
        -------
        self : object
            The fitted selector.
        """
        with all_or_nothing(self):
            check_integer("min_features", self.min_features, 0)
            columns = self._fit_structure(X, self._read_classes(y), sample_weight, interventions)
            *features, target = columns.names
            blanket = set(self.structure_.network_.markov_blanket(target))
            self.support_ = np.array([name in blanket for name in features])
            if len(blanket) < min(self.min_features, len(features)):
                ranks = np.lexsort((-self._measure_dependence(columns), ~self.support_))
                added = ranks[len(blanket) : self.min_features]
                self.support_[added] = True
                warn(
                    f"The class's Markov blanket has {len(blanket)} features, so "
                    f"{[features[place] for place in added]} are kept only to reach min_features. "
                    "They may be noise.",
                    SkbnWarning,
                )
        return self

    def _measure_dependence(self, columns: Columns) -> Array:
        """Return how many deviations each feature's chi-squared with the class is above chance."""
        rows, found = self.structure_.network_._core.encode(columns).rows, []
        classes = rows[columns.target]
        for name in columns.names[:-1]:
            cells = rows[name] if name in rows.names else np.zeros(rows.n_rows)  # if it is ignored
            if name in rows.header.continuous_index:
                cells = np.nanquantile(cells, _LEVELS).searchsorted(cells)
            groups = np.unique(cells, return_inverse=True)[1]
            counts = np.zeros((groups.max() + 1, classes.max() + 1))
            np.add.at(counts, (groups, classes), rows.row_weights)
            test = chi2_contingency(counts[:, counts.any(axis=0)], correction=False)
            found.append(
                (test.statistic - test.dof) / np.sqrt(2 * test.dof) if test.dof else -np.inf
            )
        return np.round(found, 9)

    def transform(self, X: Any) -> Any:
        """Return the selected columns of `X`, with their values as they are.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        array or frame of shape (n_samples, n_selected_features)
            An array, unless `set_output` asks for a frame.
        """
        check_is_fitted(self)
        columns, kept = read_fitted_columns(self, X), np.flatnonzero(self.support_).tolist()
        # scikit-learn would convert the values, so it is asked only for the kind of output.
        header = make_header(self._column_labels or columns.names, self._column_labels is not None)
        if not isinstance(super().transform(header), np.ndarray):
            return select_as_frame(X, columns.values, kept)
        if type(X) is np.ndarray:
            return X[:, kept]
        return join_as_array(columns.values, kept)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_
