"""The K2 learner."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from pandas.api.types import is_list_like

from skbn._estimators.docs import with_shared_docs
from skbn._estimators.learner import Learner
from skbn._graphs.dag import Edge
from skbn._learning.plan import Plan
from skbn._parameters import with_parameters
from skbn._schema.columns import Columns
from skbn._search.k2 import K2Search
from skbn._search.problem import Outcome
from skbn._validation import check_names, check_reusable


@with_shared_docs
@with_parameters(without=["max_time"])
class K2StructureEstimator(Learner):
    """Learn a Bayesian network with the K2 algorithm, given an order of the variables.

    Each variable greedily takes parents among those before it.

    Parameters
    ----------
    order : list of columns, default=None
        Every column once, causes first. None draws a random order that fits the constraints.
    {parameters}

    Attributes
    ----------
    order_ : list
        The order used, without the columns that cannot have edges.
    {attributes}

    References
    ----------
    Cooper and Herskovits (1992). A Bayesian method for the induction of probabilistic networks from
    data. Machine Learning 9, 309–347.

    Examples
    --------
    >>> from skbn import K2StructureEstimator, datasets
    >>> frame = datasets.load_network("asia").sample(5000, random_state=0)
    >>> learner = K2StructureEstimator(order=list(frame)).fit(frame)
    >>> learner.network_.parents["either"]
    ('tub', 'lung')
    """

    order: Any = None

    def _plan(self, columns: Columns) -> Plan:
        plan = self._plan_for(columns, K2Search())
        if self.order is None:
            return plan
        order = _read_order(self.order, columns, plan.constraints.required)
        constraints = replace(plan.constraints, order={name: i for i, name in enumerate(order)})
        constraints.check_edges("required_edges", constraints.required)
        return replace(plan, constraints=constraints)

    def _keep_details(self, outcome: Outcome) -> None:
        self.order_ = list(outcome.order)


def _read_order(order: Any, columns: Columns, required: Sequence[Edge]) -> list[Hashable]:
    """A class that the order leaves out comes as early as its required parents let it."""
    check_reusable("order", order)
    if not is_list_like(order, allow_sets=False):
        raise TypeError(f"order must be a list of all columns, or None; got {order!r}.")
    check_names("order", order, columns.names)
    names, target = list(order), columns.target
    if target is not None and target not in names:
        after = [place + 1 for place, name in enumerate(names) if (name, target) in required]
        names.insert(max(after, default=0), target)
    listed = Counter(names)
    if faulty := [name for name in columns.names if listed[name] != 1]:
        raise ValueError(f"order must list every column once, but does not for {faulty}.")
    return names
