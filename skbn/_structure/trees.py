"""The tree learners. Their graphs follow mutual information; the criterion only scores them."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np

from skbn._model.graphs.constraints import Constraints, check_names
from skbn._model.graphs.dag import from_edges
from skbn._model.tables.columns import Columns, with_target
from skbn._search.problem import Problem
from skbn._search.trees import grow_tree, measure_information
from skbn._structure.base import Outcome
from skbn._structure.docs import with_shared_docs
from skbn._structure.learner import Learner
from skbn._validation import RandomState


class _TreeLearner(Learner):
    root: Hashable | None

    def _check_parameters(self, names: Sequence[Hashable]) -> None:
        super()._check_parameters(names)
        check_names("root", [] if self.root is None else [self.root], names)

    def _check_tree(self, required: list[tuple[Hashable, Hashable]]) -> None:
        for child, parents in from_edges(required).items():
            if len(parents) > (child != self.root):
                raise ValueError(
                    f"required_edges gives {child!r} the parents {parents!r}, but in a tree the "
                    "root has none and every other variable one."
                )


def _find(problem: Problem, name: Hashable | None) -> int | None:
    return problem.names.index(name) if name is not None and name in problem.names else None


@with_shared_docs
class MWSTStructureEstimator(_TreeLearner):
    """Learn the Chow-Liu tree: the maximum spanning tree on mutual information.

    Under constraints it is the heaviest tree, or forest, that obeys them.

    Parameters
    ----------
    root : column, default=None
        The variable that all arcs point away from. Every root fits the data equally well; None
        takes one by the columns' content.
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    def __init__(
        self,
        *,
        root: Hashable | None = None,
        criterion: str = "bdeu",
        equivalent_sample_size: float = 1.0,
        required_edges: Any = None,
        forbidden_edges: Any = None,
        temporal_order: Any = None,
        categories: Any = "auto",
        missing: str = "marginalize",
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.root = root
        self.criterion = criterion
        self.equivalent_sample_size = equivalent_sample_size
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
        self._check_tree(self._read_constraints(names).required)

    def _around(self, target: Hashable, features: tuple[Hashable, ...], augmented: bool) -> Self:
        # With the class as everyone's one parent, there would be no tree left to learn.
        return super()._around(target, features, augmented=False)

    def _search(self, problem: Problem) -> Outcome:
        return Outcome(grow_tree(problem, _find(problem, self.root)))


@with_shared_docs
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
    """

    def __init__(
        self,
        *,
        class_column: Hashable | None = None,
        root: Hashable | None = None,
        criterion: str = "bdeu",
        equivalent_sample_size: float = 1.0,
        required_edges: Any = None,
        forbidden_edges: Any = None,
        temporal_order: Any = None,
        categories: Any = "auto",
        missing: str = "marginalize",
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.class_column = class_column
        self.root = root
        self.criterion = criterion
        self.equivalent_sample_size = equivalent_sample_size
        self.required_edges = required_edges
        self.forbidden_edges = forbidden_edges
        self.temporal_order = temporal_order
        self.categories = categories
        self.missing = missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _resolve(self, columns: Columns, y: Any) -> tuple[Self, Columns]:
        if y is None or self.class_column is not None:
            return super()._resolve(columns, y)
        extended = with_target(columns, y)
        return self._around(extended.names[-1], columns.names, False)._resolve(extended, None)

    def _check_parameters(self, names: Sequence[Hashable]) -> None:
        super()._check_parameters(names)
        check_names("class_column", [] if self.class_column is None else [self.class_column], names)
        if self.class_column is not None:
            self._check_class(self.class_column, self._read_constraints(names))

    def _check_class(self, target: Hashable, constraints: Constraints) -> None:
        if target == self.root:
            raise ValueError(f"root must be a feature, but {target!r} is the class.")
        for edge in constraints.required:
            if edge[1] == target:
                raise ValueError(f"required_edges holds {edge!r}, but the class has no parents.")
        self._check_tree([edge for edge in constraints.required if edge[0] != target])

    def _around(self, target: Hashable, features: tuple[Hashable, ...], augmented: bool) -> Self:
        return super()._around(target, features, augmented=False).set_params(class_column=target)

    def _search(self, problem: Problem) -> Outcome:
        target = self.class_column
        if target is None:
            information = measure_information(problem).sum(axis=1)
            # Neither the root nor a variable that requires a parent can be the class.
            barred = problem.rules.required.any(axis=1) | np.array(
                [name == self.root for name in problem.names]
            )
            target = problem.names[np.where(barred, -1, information).argmax()]
            self._check_class(target, problem.constraints)
        graph = grow_tree(problem, _find(problem, self.root), _find(problem, target))
        return Outcome(graph, attributes={"class_column_": target})

    def _attributes_without_search(self) -> dict[str, Any]:
        return {"class_column_": self.class_column}
