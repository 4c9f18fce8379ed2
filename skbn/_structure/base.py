"""What all structure learners do around their search: encode, fit tables, and score rows."""

import math
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skbn._kernels.jit import Array
from skbn._model.graphs.constraints import Constraints
from skbn._model.graphs.dag import sort_topologically
from skbn._model.networks import pgmpy_bridge
from skbn._model.networks.definition import Definition
from skbn._model.networks.network import DiscreteNetwork
from skbn._model.scores.families import count_families
from skbn._model.tables.canonical import order_columns
from skbn._model.tables.columns import (
    Columns,
    read_columns,
    read_fitted_columns,
    remember_columns,
    with_target,
)
from skbn._model.tables.encoding import MISSING, Table, encode, is_identifier
from skbn._search.problem import Graph
from skbn._validation import all_or_nothing, make_rng


@dataclass
class Outcome:
    graph: Graph
    history: list[tuple[float, float, float]] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)  # the learner's own fitted ones


def tag_as_discrete(tags: Tags, missing: Any) -> Tags:
    tags.input_tags.categorical = True
    tags.input_tags.allow_nan = missing != "error"
    return tags


class BaseStructureEstimator(BaseEstimator, ABC):
    """The interface of every structure learner."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the graph and its probability tables.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_variables)
            Discrete values of any hashable type.
        y : array of shape (n_samples,), default=None
            The class of a tree-augmented network. Ignored by other learners.
        """
        return self._fit(read_columns(X), y)

    def _fit(self, given: Columns, y: Any = None) -> Self:
        started = time.perf_counter()
        with all_or_nothing(self):
            learner, columns = self._resolve(given, y)
            constraints = learner._read_constraints(columns.names)
            rng = make_rng(learner.random_state)
            table = encode(columns, learner.categories, learner.missing)
            informative = _set_aside_uninformative(table, constraints)
            outcome = self._learn(learner, informative, constraints, rng, started)
            self._adopt(outcome, table, columns.names, learner)
            remember_columns(self, given)
        return self

    @abstractmethod
    def _resolve(self, columns: Columns, y: Any) -> tuple[Any, Columns]:
        """Check the parameters; return the learner that holds the shared ones, and its columns."""

    @abstractmethod
    def _learn(
        self,
        learner: Any,
        table: Table,
        constraints: Constraints,
        rng: np.random.Generator,
        started: float,
    ) -> Outcome:
        """Find a graph, and fill in the missing cells of `table`."""

    @abstractmethod
    def _around(self, target: Hashable, features: tuple[Hashable, ...], augmented: bool) -> Self:
        """Return a clone for predicting `target`: if `augmented`, a parent of all `features`."""

    def _adopt(
        self, outcome: Outcome, table: Table, names: tuple[Hashable, ...], learner: Any
    ) -> None:
        n_searched, place = len(outcome.graph), {name: index for index, name in enumerate(names)}
        graph = [
            sorted(own, key=lambda parent: place[table.names[parent]]) for own in outcome.graph
        ]
        sort_topologically(dict(enumerate(graph)))
        graph += [[] for _ in table.names[n_searched:]]
        families, size = count_families(table, graph), learner.equivalent_sample_size
        scores = [family.score(learner.criterion, size) for family in families]

        definition = Definition({}, {}, {})
        for index in sorted(range(len(names)), key=lambda index: place[table.names[index]]):
            node = table.names[index]
            definition.states[node] = table.states[index]
            definition.parents[node] = tuple(table.names[parent] for parent in graph[index])
            definition.tables[node] = families[index].smooth(size)
        self.network_ = DiscreteNetwork._of(definition)
        self.score_ = math.fsum(scores)
        isolated = math.fsum(scores[n_searched:])
        history = np.array(outcome.history or [(self.score_ - isolated,) * 2 + (0.0,)])
        history[:, :2] += isolated
        self.history_ = pd.DataFrame(history, columns=["best_fitness", "mean_fitness", "elapsed"])
        self.n_iter_ = max(len(history) - 1, 1)
        for name, value in outcome.attributes.items():
            setattr(self, name, value)

    @cached_property
    def dag_(self) -> Any:
        """The graph, as a ``pgmpy.base.DAG``."""
        check_is_fitted(self)
        return pgmpy_bridge.to_dag(self.network_.parents)

    def score_samples(self, X: Any) -> Array:
        """Return the log-likelihood of each row, with missing and unseen values summed out."""
        return self._score_rows(X, None)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log-likelihood of the rows of `X`.

        `y` counts only if the network took its class from `y` in `fit`.
        """
        return float(self._score_rows(X, y).mean())

    def _score_rows(self, X: Any, y: Any) -> Array:
        check_is_fitted(self)
        columns, nodes = read_fitted_columns(self, X), tuple(self.network_.nodes)
        if y is not None and len(nodes) > len(columns.names):
            columns = with_target(columns, y)
        return self.network_._score_columns(columns._replace(names=nodes[: len(columns.names)]))

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in vars(self)


def _set_aside_uninformative(table: Table, constraints: Constraints) -> Table:
    """Put the columns worth searching first, in canonical order, and return a view of them."""
    counts, wanted = table.count_states(), {name for edge in constraints.required for name in edge}
    searched, isolated = [], []
    for index, (name, own) in enumerate(zip(table.names, counts, strict=True)):
        identifier = is_identifier(own[:-1])
        if identifier:
            warnings.warn(
                f"Column {name!r} never repeats a value, like an identifier, so no edges are "
                "learned for it. Drop it, or discretise it if it is a measurement.",
                stacklevel=4,
            )
        if name in wanted or (np.count_nonzero(own[:-1]) > 1 and not identifier):
            searched.append(index)
        else:
            isolated.append(index)
            table.codes[index][table.codes[index] == MISSING] = own[:-1].argmax()
    table.reorder(order_columns(table, counts, searched) + isolated)
    size = len(searched)
    return Table(table.names[:size], table.states[:size], table.codes[:size])
