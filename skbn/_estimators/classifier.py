"""Classification with a learned Bayesian network."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, logsumexp
from sklearn.base import ClassifierMixin

from skbn._data.table import Table
from skbn._estimators.predictor import Predictor
from skbn._kernels.jit import Array
from skbn._learning.plan import Plan
from skbn._schema.columns import plain
from skbn._validation import RandomState, all_or_nothing, check_flag, check_option


class BayesianNetworkClassifier(ClassifierMixin, Predictor):
    """Predict a class with a Bayesian network learned over it and the features.

    The columns may hold text or numbers. Missing and unseen values are summed out.

    Parameters
    ----------
    structure : structure estimator, default=None
        The learner. None means `EKGABNStructureEstimator`. Its constraints may name the class by
        the name of `y`, or as "class".
    augmented : bool or "auto", default="auto"
        If true, the class is a parent of every feature, as in naive Bayes, and the learner only
        adds edges between features. That counts towards ``max_parents``, and gives way to the
        learner's constraints. If false, the learner is free. "auto" chooses on held-out rows
        between the first and a class that is a regression on all the features. It means true if
        the learner's model is "bins" or "gaussian", if it limits the parents or sets a penalty, or
        if its constraints name the class. Trees, and a fixed graph that names the class, keep
        their shape.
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
    columns_ : pandas.DataFrame
        How each column was read: its ``kind``, its ``n_missing`` and a ``note``.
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
        self,
        structure: Any = None,
        *,
        augmented: bool | str = "auto",
        random_state: RandomState = None,
    ) -> None:
        self.structure = structure
        self.augmented = augmented
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, interventions: Any = None) -> Self:
        """Learn the network over `X` and `y`.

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
            The fitted classifier.
        """
        with all_or_nothing(self):
            columns = self._fit_structure(X, self._read_classes(y), sample_weight, interventions)
            self.classes_ = np.unique(np.asarray(columns.values[-1], np.asarray(y).dtype))
            self.network_ = self.structure_.network_
        return self

    def _aim(self, plan: Plan, target: Hashable) -> Plan:
        if not isinstance(self.augmented, str):
            check_flag("augmented", self.augmented)
            return plan.with_target(target, self.augmented)
        check_option("augmented", self.augmented, ["auto", True, False])
        is_open = plan.is_free_to_regress and not plan.constraints.mentions(target)
        return replace(plan.with_target(target, augmented=True), chooses_form=is_open)

    def _weigh_classes(self, rows: Table) -> Array:
        target = self.network_.nodes[-1]
        weights = self.network_._core.engine.weigh_target(rows, target)
        place = {state: index for index, state in enumerate(self.network_.states[target])}
        return log_softmax(weights[:, [place[plain(label)] for label in self.classes_]], axis=1)

    def _make_gauge(self, rows: Table) -> Callable[[Table], Array]:
        best = self._weigh_classes(rows).argmax(axis=1)
        is_best = best[:, None] == np.arange(len(self.classes_))

        def find_log_odds(given: Table) -> Array:
            weights = self._weigh_classes(given)
            # With one class there are no odds, and so no changes.
            return weights[is_best] - logsumexp(np.where(is_best, -1e300, weights), axis=1)

        return find_log_odds

    def predict_log_proba(self, X: Any) -> Array:
        """Return the log probability of each class.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            The rows. Missing values are summed out.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The natural logarithms of the probabilities, in the order of ``classes_``.
        """
        return self._weigh_classes(self._encode(X))

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            The rows. Missing values are summed out.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_features)
            The rows. Missing values are summed out.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted classes.
        """
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]
