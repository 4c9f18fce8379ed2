"""The network that users hold when measurements are Gaussian."""

import os
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skbn._data.table import States
from skbn._inference.gaussian.answers import SUMMARY, Inquiry, intervene
from skbn._inference.gaussian.rows import GaussianRowModel
from skbn._io import formats, pgmpy_bridge
from skbn._network.base import BaseNetwork, Values
from skbn._network.discrete import DiscreteNetwork
from skbn._network.typed_coefficients import INTERCEPT, STD, read_typed_gaussians
from skbn._nodes.linear_gaussian import Regression, list_configurations
from skbn._validation import RandomState, check_integer, check_names, make_rng


class ConditionalGaussianNetwork(BaseNetwork):
    """A Bayesian network of linear Gaussian variables, and perhaps discrete ones.

    A Gaussian variable is a regression on its Gaussian parents, with one for each configuration of
    its discrete parents. A discrete variable has only discrete parents. Most such networks come
    from a learner with ``continuous_model="gaussian"``, or from `skbn.datasets`.

    Parameters
    ----------
    parents : dict
        The parents of each variable that has any.
    coefficients : dict
        For each Gaussian variable: the intercept, a slope for each Gaussian parent, and the
        standard deviation of the rest. With discrete parents, one such row for each configuration,
        the last parent changing fastest. A DataFrame is matched by its labels, as `coefficients`
        writes them.
    states, tables : dict, default=None
        The discrete variables, as in `DiscreteNetwork`.

    References
    ----------
    Lauritzen and Wermuth (1989). Graphical models for associations between variables, some of which
    are qualitative and some quantitative. Annals of Statistics 17, 31–57.

    Examples
    --------
    >>> from skbn import ConditionalGaussianNetwork
    >>> network = ConditionalGaussianNetwork(
    ...     parents={"weight": ["height"]},
    ...     coefficients={"height": [170, 10], "weight": [-66, 0.8, 6]},
    ... )
    >>> network.query("height", {"weight": 80}).round(1).to_dict()
    {'mean': 178.0, 'std': 6.0}
    """

    def __init__(
        self,
        parents: Mapping[Hashable, Sequence[Hashable]],
        coefficients: Mapping[Hashable, Any],
        states: Mapping[Hashable, Sequence[Any]] | None = None,
        tables: Mapping[Hashable, Any] | None = None,
    ) -> None:
        self._definition = read_typed_gaussians(parents, coefficients, states or {}, tables or {})

    @property
    def states(self) -> dict[Hashable, States]:
        """The states of each discrete variable."""
        return {variable.name: variable.states for variable in self._rows.discrete.variables}

    @property
    def gaussian_nodes(self) -> list[Hashable]:
        """The Gaussian variables."""
        return list(self._rows.index)

    def coefficients(self, node: Hashable) -> pd.DataFrame:
        """Return a Gaussian variable's regression, a row per configuration of discrete parents.

        The columns are ``"(intercept)"``, the Gaussian parents, and ``"(std)"`` for the standard
        deviation of the rest.
        """
        check_names("node", [node], self.nodes)
        if node not in self._rows.index:
            raise ValueError(f"{node!r} is discrete, so it has a table(), and no coefficients.")
        own = self._definition[node]
        places, index = self._list_lines(node, own)
        lines = np.column_stack([own.lines[places, :-1], np.sqrt(own.lines[places, -1])])
        return pd.DataFrame(
            lines, index, pd.Index([INTERCEPT, *own.regressors, STD], tupleize_cols=False)
        )

    def table(self, node: Hashable) -> pd.DataFrame:
        """Return a discrete variable's probabilities, as `DiscreteNetwork.table` does."""
        check_names("node", [node], self.nodes)
        if node in self._rows.index:
            raise ValueError(f"{node!r} is Gaussian, so it has coefficients(), and no table.")
        return self._discrete.table(node)

    def counts(self, node: Hashable) -> pd.DataFrame:
        """Return the training rows behind each cell of `table`, or each row of `coefficients`.

        Only rows that have `node` and all its parents are counted, by their weights.
        """
        own = self._get_counted(node)
        if not isinstance(own, Regression):
            return self._discrete.counts(node)
        places, index = self._list_lines(node, own)
        return pd.DataFrame({"rows": np.asarray(own.counts)[places]}, index)

    def query(
        self, variables: Any, evidence: Values | None = None, *, do: Values | None = None
    ) -> Any:
        """Return the distribution of `variables`, given `evidence` and the interventions in `do`.

        It is exact, unless an `ApproximationWarning` says otherwise.

        Parameters
        ----------
        variables : variable or list of variables
            What to ask about. A list must be all Gaussian or all discrete.
        evidence, do : dict, default=None
            The values that other variables are observed or set to have. For a discrete variable,
            evidence may be a set or list of states.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            For discrete variables, probabilities by state. For a Gaussian one, its ``mean`` and
            ``std``; for a list of them, a frame with those columns. While a discrete ancestor is
            unobserved they describe a mixture of normal distributions, whose shape `sample` shows.
        """
        asked, is_single = self._read_variables(variables)
        inquiry = self._inquire(asked, evidence, do)
        if asked[0] not in self._rows.index:
            return inquiry.find_joint(asked)
        means, covariance = inquiry.find_normal(asked)
        summaries = np.column_stack([means, np.sqrt(covariance.diagonal())])
        if is_single:
            return pd.Series(summaries[0], SUMMARY.copy(), name=asked[0])
        return pd.DataFrame(summaries, pd.Index(asked, tupleize_cols=False), SUMMARY.copy())

    def covariance(
        self, variables: Any, evidence: Values | None = None, *, do: Values | None = None
    ) -> pd.DataFrame:
        """Return the covariance matrix of Gaussian variables, with the arguments of `query`."""
        asked, _ = self._read_variables(variables)
        inquiry, labels = self._inquire(asked, evidence, do), pd.Index(asked, tupleize_cols=False)
        if asked[0] not in self._rows.index:
            raise ValueError(f"{asked[0]!r} is discrete, so it has no covariance.")
        return pd.DataFrame(inquiry.find_normal(asked)[1], labels, labels.copy())

    def posteriors(
        self, evidence: Values | None = None, *, do: Values | None = None
    ) -> dict[Hashable, pd.Series]:
        """Return what `query` says of each variable that is neither observed nor set."""
        return Inquiry(self._rows, evidence, do).find_posteriors()

    def do(self, values: Values) -> Self:
        """Return the network in which these variables are set, as `DiscreteNetwork.do` does."""
        return self._of_causes(intervene(self._definition, "values", values))

    def sample(
        self,
        n_samples: int = 1,
        random_state: RandomState = None,
        *,
        evidence: Values | None = None,
        do: Values | None = None,
    ) -> pd.DataFrame:
        """Draw rows from the network, or given `evidence` or `do` from that distribution."""
        check_integer("n_samples", n_samples, 0)
        return Inquiry(self._rows, evidence, do).draw(n_samples, make_rng(random_state))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file as `DiscreteNetwork.load` does. JSON and NET can hold Gaussian variables."""
        return cls._of(formats.load(Path(path)))

    def to_pgmpy(self) -> Any:
        """Return an all-Gaussian network as a ``pgmpy.models.LinearGaussianBayesianNetwork``."""
        return pgmpy_bridge.to_gaussian_model(self._definition)

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """Convert a ``pgmpy.models.LinearGaussianBayesianNetwork`` that has all its CPDs."""
        return cls._of(pgmpy_bridge.from_gaussian_model(model))

    @cached_property
    def _rows(self) -> GaussianRowModel:
        return GaussianRowModel(self._definition)

    @property
    def _discrete(self) -> DiscreteNetwork:
        return DiscreteNetwork._of(self._rows.discrete.definition)

    def _list_lines(self, node: Hashable, own: Regression) -> tuple[Any, pd.Index | None]:
        shape = [len(self._definition[parent].states) for parent in own.given]
        places = own.locate(list_configurations(node, shape, own.lines.shape[1]))
        return places, self._rows.discrete.index_states(own.given) if own.given else None

    def _inquire(self, asked: list[Hashable], evidence: Any, do: Any) -> Inquiry:
        inquiry = Inquiry(self._rows, evidence, do)
        if not asked or len(set(asked)) < len(asked) or not all(map(inquiry.is_open, asked)):
            raise ValueError(
                f"variables must be one or more, distinct and not in evidence or do; got {asked}."
            )
        if len({node in self._rows.index for node in asked}) > 1:
            raise ValueError(
                f"variables must be all Gaussian or all discrete; got {asked}. Ask for the "
                "discrete ones, and then for the others with each state as evidence."
            )
        return inquiry
