"""The tree learners. Their graphs follow mutual information; the criterion only scores them."""

from collections.abc import Hashable
from dataclasses import replace

from skbn._estimators.docs import with_shared_docs
from skbn._estimators.learner import Learner
from skbn._learning.plan import Plan
from skbn._parameters import with_parameters
from skbn._schema.columns import Columns
from skbn._search.problem import Outcome
from skbn._search.trees import TreeSearch, check_tree
from skbn._validation import check_names

_LEFT_OUT = "arc_penalty", "max_parents", "max_time"


class _TreeLearner(Learner):
    root: Hashable | None
    max_parents = None

    def _plan_tree(self, columns: Columns, augments: bool) -> Plan:
        plan = self._plan_for(columns, TreeSearch())
        check_names("root", [] if self.root is None else [self.root], columns.names)
        return replace(
            plan, constraints=replace(plan.constraints, root=self.root), augments=augments
        )


@with_shared_docs
@with_parameters(without=_LEFT_OUT)
class MWSTStructureEstimator(_TreeLearner):
    """Learn the Chow-Liu tree: the maximum spanning tree on mutual information.

    Under constraints it is the heaviest tree, or forest, that obeys them.

    Parameters
    ----------
    root : column, default=None
        The variable that all edges point away from. Every root fits the data equally well; None
        takes one by the columns' content.
    {parameters}

    Attributes
    ----------
    {attributes}

    References
    ----------
    Chow and Liu (1968). Approximating discrete probability distributions with dependence trees.
    IEEE Transactions on Information Theory 14, 462–467.

    Examples
    --------
    >>> from skbn import MWSTStructureEstimator, datasets
    >>> frame = datasets.load_network("asia").sample(5000, random_state=0)
    >>> learner = MWSTStructureEstimator(root="smoke").fit(frame)
    >>> len(learner.network_.edges), learner.network_.parents["bronc"]
    (7, ('smoke',))
    """

    root: Hashable | None = None

    def _plan(self, columns: Columns) -> Plan:
        # With a class as everyone's one parent, there would be no tree left to learn.
        plan = self._plan_tree(columns, augments=False)
        check_tree(plan.constraints)
        return plan


@with_shared_docs
@with_parameters(without=_LEFT_OUT)
class TANStructureEstimator(_TreeLearner):
    """Learn a tree-augmented naive Bayes network.

    The class is a parent of every feature, and the features form the maximum spanning tree on
    their mutual information given the class.

    Parameters
    ----------
    class_column : column, default=None
        The class. None takes `y`, as a further node under its own name or "class"; or without
        `y`, the column that has the most mutual information with all others.
    root : column, default=None
        The feature whose only parent is the class. None takes one by the columns' content.
    {parameters}

    Attributes
    ----------
    class_column_ : column
        The node of the class.
    {attributes}

    References
    ----------
    Friedman, Geiger and Goldszmidt (1997). Bayesian network classifiers. Machine Learning 29,
    131–163.

    Examples
    --------
    >>> from skbn import TANStructureEstimator, datasets
    >>> frame = datasets.load_network("asia").sample(5000, random_state=0)
    >>> learner = TANStructureEstimator(class_column="bronc", root="smoke").fit(frame)
    >>> learner.network_.parents["lung"]
    ('smoke', 'bronc')
    """

    class_column: Hashable | None = None
    root: Hashable | None = None

    def _takes_class_from_y(self) -> bool:
        return self.class_column is None

    def _plan(self, columns: Columns) -> Plan:
        plan = self._plan_tree(columns, augments=True)
        target = self.class_column if columns.target is None else columns.target
        if target is None:
            return plan
        check_names("class_column", [target], columns.names)
        plan = plan.with_target(target, augmented=True)
        check_tree(plan.constraints)
        return plan

    def _keep_details(self, outcome: Outcome) -> None:
        self.class_column_ = outcome.hub
