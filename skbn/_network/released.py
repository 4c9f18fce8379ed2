"""The networks of particular kinds of node, each with its own constructor."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

from skbn._io import pgmpy_bridge
from skbn._network.network import BayesianNetwork
from skbn._network.typed_tables import read_typed_network
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import select
from skbn._nodes.linear_gaussian import GaussianNode


class DiscreteNetwork(BayesianNetwork, kinds={CategoricalNode}):
    """A Bayesian network over categories, and over continuous variables that are cut into bins.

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

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """Convert a discrete network of pgmpy.

        Parameters
        ----------
        model : pgmpy.models.DiscreteBayesianNetwork
            It must have all its CPDs.

        Returns
        -------
        DiscreteNetwork
            The network with the same graph, states and tables.
        """
        return cls._of(pgmpy_bridge.from_model(model))


class ConditionalGaussianNetwork(BayesianNetwork, kinds={CategoricalNode, GaussianNode}):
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
        super().__init__(parents, states=states, tables=tables, coefficients=coefficients)

    @property
    def gaussian_nodes(self) -> list[Hashable]:
        """The Gaussian variables."""
        return list(select(self._definition, GaussianNode))

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """Convert a Gaussian network of pgmpy.

        Parameters
        ----------
        model : pgmpy.models.LinearGaussianBayesianNetwork
            It must have all its CPDs.

        Returns
        -------
        ConditionalGaussianNetwork
            The network with the same graph and regressions.
        """
        return cls._of(pgmpy_bridge.from_gaussian_model(model))
