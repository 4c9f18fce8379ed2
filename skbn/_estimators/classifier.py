"""Classification with a learned Bayesian network."""

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from skbn._data.columns import Columns, plain
from skbn._data.fitted import read_fitted_columns
from skbn._estimators.wrapper import SupervisedWrapper
from skbn._kernels.jit import Array
from skbn._validation import RandomState, all_or_nothing, check_flag


class BayesianNetworkClassifier(ClassifierMixin, SupervisedWrapper):
    """Predict a class with a Bayesian network learned over it and the features.

    The columns may hold text or numbers. Missing and unseen values are summed out.

    Parameters
    ----------
    structure : structure estimator, default=None
        The learner. None means `EKGABNStructureEstimator`. Its constraints may name the class by
        the name of `y`, or else as "class".
    augmented : bool, default=True
        Whether the class is a parent of every feature, as in naive Bayes, so that the learner only
        adds edges between features. It counts towards ``max_parents``, and gives way to the
        learner's constraints. Trees, and a fixed graph that names the class, keep their shape.
    random_state : int, RandomState, Generator or None, default=None
        Replaces the learner's own, unless None.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    structure_ : structure estimator
        The fitted learner. The class is its last variable.
    network_ : BayesianNetwork
        The network that it learned.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their labels, if all are strings.

    References
    ----------
    Friedman, Geiger and Goldszmidt (1997). Bayesian network classifiers. Machine Learning 29,
    131–163.

    Examples
    --------
    >>> from skbn import BayesianNetworkClassifier, datasets
    >>> X = datasets.load_network("asia").sample(2000, random_state=0)
    >>> y = X.pop("bronc")
    >>> BayesianNetworkClassifier(random_state=0).fit(X, y).score(X, y) > 0.8
    True
    """

    def __init__(
        self, structure: Any = None, *, augmented: bool = True, random_state: RandomState = None
    ) -> None:
        self.structure = structure
        self.augmented = augmented
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the network over `X` and the class `y`. A weight of 2 is two rows."""
        with all_or_nothing(self):
            check_flag("augmented", self.augmented)
            self.classes_ = self._fit_structure(X, y, sample_weight, self.augmented)
            self.network_ = self.structure_.network_
        return self

    def predict_log_proba(self, X: Any) -> Array:
        """Return the log probability of each class, of shape (n_samples, n_classes)."""
        check_is_fitted(self)
        network, (*features, target) = self.network_, self.network_.nodes
        columns = read_fitted_columns(self, X)
        # New values in a column without edges, such as an identifier, are worth no warning.
        linked = {name for edge in network.edges for name in edge}
        used = [place for place, name in enumerate(features) if name in linked] or [0]
        names, values = tuple(features[i] for i in used), [columns.values[i] for i in used]
        weights = network._rows.weigh_states(Columns(names, values, labelled=True), target)
        place = {state: index for index, state in enumerate(network.states[target])}
        return log_softmax(weights[:, [place[plain(label)] for label in self.classes_]], axis=1)

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, of shape (n_samples, n_classes)."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]
