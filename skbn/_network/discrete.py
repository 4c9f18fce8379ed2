"""The network that users hold: a graph, its states and its probability tables."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skbn._data.table import States
from skbn._inference.discrete import answers
from skbn._inference.discrete.rows import RowModel
from skbn._inference.discrete.situation import intervene, read_situation
from skbn._io import formats, pgmpy_bridge
from skbn._kernels.jit import Array
from skbn._network.base import WITHOUT_COUNTS, BaseNetwork, Values
from skbn._network.typed_tables import read_typed_network
from skbn._nodes.categorical import (
    Distribution,
    densify,
    parent_shape,
)
from skbn._nodes.linear_gaussian import split_definition
from skbn._validation import RandomState, check_integer, check_level, check_names, make_rng


class DiscreteNetwork(BaseNetwork):
    """A Bayesian network over categories, and over measurements that are cut into bins.

    Most come from a learner's ``network_``, from `load` or from `skbn.datasets`.

    Parameters
    ----------
    states : dict
        The states of each variable.
    parents : dict
        The parents of each variable that has any.
    tables : dict
        Each variable's probabilities, of shape (n_configurations, n_states) with the last
        parent changing fastest, or with one axis per parent and a last one for its own states.
        A DataFrame or Series is matched by its labels, as `table` writes them.

    References
    ----------
    Koller and Friedman (2009). Probabilistic Graphical Models: Principles and Techniques. MIT
    Press.

    Examples
    --------
    >>> from skbn import DiscreteNetwork
    >>> network = DiscreteNetwork(
    ...     states={"rain": ["no", "yes"], "grass": ["dry", "wet"]},
    ...     parents={"grass": ["rain"]},
    ...     tables={"rain": [0.8, 0.2], "grass": [[0.9, 0.1], [0.2, 0.8]]},
    ... )
    >>> network.query("rain", {"grass": "wet"}).round(2).to_dict()
    {'no': 0.33, 'yes': 0.67}
    """

    def __init__(
        self,
        states: Mapping[Hashable, Sequence[Any]],
        parents: Mapping[Hashable, Sequence[Hashable]],
        tables: Mapping[Hashable, Any],
    ) -> None:
        self._definition = read_typed_network(states, parents, tables)

    @property
    def states(self) -> dict[Hashable, States]:
        """The states of each variable.

        Those of a measurement are intervals. A state of None stands for a missing value.
        """
        return {node: own.states for node, own in self._definition.items()}

    @property
    def bin_edges(self) -> dict[Hashable, Array]:
        """The edges of each measurement's bins, from minus infinity to infinity.

        A bin holds its left edge, and not its right.
        """
        return {
            node: np.concatenate([[-np.inf], own.bins.edges[1:-1], [np.inf]])
            for node, own in self._definition.items()
            if own.bins is not None
        }

    def table(self, node: Hashable) -> pd.DataFrame:
        """Return P(node | parents), with one row per configuration of the parents."""
        check_names("node", [node], self.nodes)
        return self._as_frame(node, self._definition[node])

    def counts(self, node: Hashable) -> pd.DataFrame:
        """Return the training rows behind each cell of `table`, or the sum of their weights.

        Only rows that have `node` and all its parents are counted.
        """
        own = self._get_counted(node)
        return self._as_frame(node, replace(own, probabilities=own.counts))

    def query(
        self,
        variables: Any,
        evidence: Values | None = None,
        *,
        do: Values | None = None,
        interval: float | None = None,
    ) -> Any:
        """Return the joint distribution of `variables`, given `evidence`.

        It is exact, unless an `ApproximationWarning` says otherwise.

        Parameters
        ----------
        variables : variable or list of variables
            What to ask about.
        evidence : dict, default=None
            The observed state of other variables, or for a measurement its value. A set or list
            means any of its states. A missing value observes nothing.
        do : dict, default=None
            The states that other variables are set to from outside, as in `do`.
        interval : float, default=None
            A level such as 0.95, for bounds on each probability. They reflect how few rows the
            tables rest on, and take the graph for granted.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            Probabilities, indexed by state, or by tuple of states for several variables. With
            `interval`, the columns ``probability``, ``lower`` and ``upper``.
        """
        asked, _ = self._read_variables(variables)
        if interval is not None:
            check_level("interval", interval)
            if not self._is_learned:
                raise ValueError(f"interval needs the network's counts. {WITHOUT_COUNTS}")
        situation = read_situation(self._rows, evidence, do)
        return answers.answer_query(self._rows, situation, asked, interval)

    def posteriors(
        self, evidence: Values | None = None, *, do: Values | None = None
    ) -> dict[Hashable, pd.Series]:
        """Return the distribution of each variable that is neither observed nor set.

        The arguments are those of `query`. All share one pass, so this is far faster than a
        query for each.
        """
        return answers.find_posteriors(self._rows, read_situation(self._rows, evidence, do))

    def most_probable(
        self, evidence: Values | None = None, *, do: Values | None = None
    ) -> dict[Hashable, Any]:
        """Return the likeliest joint state of the variables that are neither observed nor set.

        It need not give each variable its own likeliest state. A measurement's state is its bin.
        """
        return answers.find_most_probable(self._rows, read_situation(self._rows, evidence, do))

    def do(self, values: Values) -> Self:
        """Return the network in which these variables are set from outside, and lose their parents.

        That tells the effect of an action only if the arcs are causal, and no common cause of the
        variables is unmeasured. A graph learned from observations promises neither.
        """
        return self._of_causes(intervene(self._definition, "values", values))

    def sample(
        self,
        n_samples: int = 1,
        random_state: RandomState = None,
        *,
        evidence: Values | None = None,
        do: Values | None = None,
    ) -> pd.DataFrame:
        """Draw rows from the network: categorical columns, and numbers for the measurements.

        With `evidence` or `do`, as in `query`, the rows come from that distribution.
        """
        check_integer("n_samples", n_samples, 0)
        situation = read_situation(self._rows, evidence, do)
        return answers.draw_rows(self._rows, situation, n_samples, make_rng(random_state))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a JSON, BIF, XMLBIF, NET or XDSL file, gzipped or not. Its content tells which."""
        discrete, gaussian = split_definition(formats.load(Path(path)))
        if gaussian:
            raise ValueError(
                f"Cannot load {path}. {next(iter(gaussian))!r} is Gaussian: use "
                "ConditionalGaussianNetwork.load."
            )
        return cls._of(discrete)

    def to_pgmpy(self) -> Any:
        """Return the network as a ``pgmpy.models.DiscreteBayesianNetwork``."""
        return pgmpy_bridge.to_model(self._definition)

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """Convert a ``pgmpy.models.DiscreteBayesianNetwork`` that has all its CPDs."""
        return cls._of(pgmpy_bridge.from_model(model))

    @cached_property
    def _rows(self) -> RowModel:
        return RowModel(self._definition)

    def _as_frame(self, node: Hashable, distribution: Distribution) -> pd.DataFrame:
        lines = densify(distribution, parent_shape(self._definition, node), node)
        index = self._rows.index_states(distribution.parents) if distribution.parents else None
        return pd.DataFrame(lines, index, self._rows.index_states([node]), copy=True)
