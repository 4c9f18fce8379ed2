"""Feature selection by the Markov blanket of the class."""

from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from skbn._data.fitted import make_header, read_fitted_columns
from skbn._data.frames import join_as_array, select_as_frame
from skbn._estimators.wrapper import SupervisedWrapper
from skbn._kernels.jit import Array
from skbn._validation import RandomState, all_or_nothing


class MarkovBlanketSelector(SelectorMixin, SupervisedWrapper):
    """Keep the features that are parents, children or spouses of the class.

    Given these, the others say nothing more about the class. If the class has no edges, no
    feature is kept.

    Parameters
    ----------
    structure : structure estimator, default=None
        The learner. None means `EKGABNStructureEstimator`. Its constraints may name the class by
        the name of `y`, or else as "class".
    random_state : int, RandomState, Generator or None, default=None
        Replaces the learner's own, unless None.

    Attributes
    ----------
    support_ : ndarray of bool, of shape (n_features,)
        Which features are kept.
    structure_ : structure estimator
        The fitted learner. The class is its last variable.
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

    def __init__(self, structure: Any = None, *, random_state: RandomState = None) -> None:
        self.structure = structure
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn a network over the columns of `X` and the class `y`, and find the blanket."""
        with all_or_nothing(self):
            self._fit_structure(X, y, sample_weight, augmented=False)
            *features, target = self.structure_.network_.nodes
            blanket = set(self.structure_.network_.markov_blanket(target))
            self.support_ = np.array([name in blanket for name in features])
        return self

    def transform(self, X: Any) -> Any:
        """Return the selected columns of `X`, with their values as they are."""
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
