"""The K2 learner."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, Self

from pandas.api.types import is_list_like

from skbn._model.graphs.constraints import check_names, check_reusable
from skbn._search.k2 import add_parents_in_order, draw_order
from skbn._search.problem import Problem
from skbn._structure.base import Outcome
from skbn._structure.docs import with_shared_docs
from skbn._structure.learner import Learner
from skbn._validation import RandomState


@with_shared_docs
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
    """

    def __init__(
        self,
        *,
        order: Any = None,
        criterion: str = "bdeu",
        equivalent_sample_size: float = 1.0,
        arc_penalty: float | str = 0.0,
        max_parents: int | None = 4,
        required_edges: Any = None,
        forbidden_edges: Any = None,
        temporal_order: Any = None,
        categories: Any = "auto",
        missing: str = "marginalize",
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.order = order
        self.criterion = criterion
        self.equivalent_sample_size = equivalent_sample_size
        self.arc_penalty = arc_penalty
        self.max_parents = max_parents
        self.required_edges = required_edges
        self.forbidden_edges = forbidden_edges
        self.temporal_order = temporal_order
        self.categories = categories
        self.missing = missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self, names: Sequence[Hashable]) -> None:
        super()._check_parameters(names)
        if self.order is None:
            return
        check_reusable("order", self.order)
        if not is_list_like(self.order, allow_sets=False):
            raise TypeError(f"order must be a list of all columns, or None; got {self.order!r}.")
        check_names("order", self.order, names)
        listed = Counter(list(self.order))
        if faulty := [name for name in names if listed[name] != 1]:
            raise ValueError(f"order must list every column once, but does not for {faulty}.")
        place = {name: index for index, name in enumerate(self.order)}
        for edge in self._read_constraints(names).required:
            if place[edge[0]] > place[edge[1]]:
                raise ValueError(f"required_edges holds {edge!r}, which order rules out.")

    def _around(self, target: Hashable, features: tuple[Hashable, ...], augmented: bool) -> Self:
        learner = super()._around(target, features, augmented)
        if is_list_like(self.order, allow_sets=False) and target not in list(self.order):
            learner.order = [target, *self.order]
        return learner

    def _search(self, problem: Problem) -> Outcome:
        if self.order is None:
            order = draw_order(problem)
        else:
            index = {name: place for place, name in enumerate(problem.names)}
            order = [index[name] for name in self.order if name in index]
        named = [problem.names[index] for index in order]
        return Outcome(add_parents_in_order(problem, order), attributes={"order_": named})

    def _attributes_without_search(self) -> dict[str, Any]:
        return {"order_": []}
