"""The network that users hold, whatever its nodes."""

import os
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from skbn._data.table import States
from skbn._graphs import dag
from skbn._inference.engine import intervene
from skbn._io import formats, pgmpy_bridge
from skbn._io.dot import write_dot
from skbn._io.readings import label_bins
from skbn._io.typed_nodes import read_typed_nodes
from skbn._kernels.jit import Array
from skbn._limits import MAX_TOTAL_WEIGHT
from skbn._network import completing
from skbn._network.core import WITHOUT_COUNTS, Core
from skbn._network.discretizing import discretize
from skbn._network.effects import Experiment, check_pair
from skbn._network.questions import Query, find_posteriors, read_levels
from skbn._network.summary import EdgeSummary
from skbn._network.updating import update
from skbn._nodes.base import Definition, Listing, Node
from skbn._nodes.categorical import CategoricalNode, parent_shape
from skbn._nodes.definition import amend, list_directed_edges, list_parents, select
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._schema.rules import describe_rules
from skbn._schema.weights import weigh_evidence
from skbn._validation import (
    RandomState,
    check_flag,
    check_integer,
    check_number,
    make_rng,
    warn,
)
from skbn.exceptions import PortabilityWarning

Values = Mapping[Hashable, Any]


class BayesianNetwork:
    """A graph, with a distribution for each variable given its parents.

    Most come from a learner's ``network_``, from `load` or from `skbn.datasets`. A network of
    discrete and Gaussian variables can also be written by hand.

    Parameters
    ----------
    parents : dict
        The parents of each variable that has any. A discrete variable has only discrete parents.
    states : dict, default=None
        The states of each discrete variable.
    tables : dict, default=None
        Each discrete variable's probabilities, of shape (n_configurations, n_states) with the last
        parent changing fastest, or with one axis per parent and a last one for its own states.
        A DataFrame, a Series or a dict is matched by its labels, as `table` writes them.
    coefficients : dict, default=None
        For each Gaussian variable: the intercept, a slope for each Gaussian parent, and the
        standard deviation of the rest. With discrete parents, one such row for each configuration,
        the last parent changing fastest. A DataFrame is matched by its labels, as `coefficients`
        writes them.

    References
    ----------
    Koller and Friedman (2009). Probabilistic Graphical Models: Principles and Techniques. MIT
    Press.

    Lauritzen and Wermuth (1989). Graphical models for associations between variables, some of which
    are qualitative and some quantitative. Annals of Statistics 17, 31–57.

    Examples
    --------
    >>> from skbn import BayesianNetwork
    >>> network = BayesianNetwork(
    ...     {"fever": ["flu"]},
    ...     states={"flu": ["no", "yes"]},
    ...     tables={"flu": [0.9, 0.1]},
    ...     coefficients={"fever": [[37.0, 0.4], [39.0, 0.8]]},
    ... )
    >>> network.most_probable({"fever": 38.6})
    {'flu': 'yes'}
    """

    _core: Core
    # skbn.plot, which lies above the networks, sets these.
    _draw_png: ClassVar[Callable[["BayesianNetwork"], tuple[bytes, dict[str, float]] | None]]
    _write_html: ClassVar[Callable[["BayesianNetwork"], str | None]]

    def __init__(
        self,
        parents: Mapping[Hashable, Sequence[Hashable]],
        *,
        states: Mapping[Hashable, Sequence[Any]] | None = None,
        tables: Values | None = None,
        coefficients: Values | None = None,
    ) -> None:
        self._core = Core(read_typed_nodes(parents, coefficients or {}, states or {}, tables or {}))

    @classmethod
    def _from_core(cls, core: Core) -> Self:
        network = cls.__new__(cls)
        network._core = core
        return network

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.nodes)} nodes, {len(self.edges)} edges>"

    def _repr_png_(self) -> tuple[bytes, dict[str, float]] | None:
        return BayesianNetwork._draw_png(self)

    def _repr_html_(self) -> str | None:
        return BayesianNetwork._write_html(self)

    @property
    def nodes(self) -> list[Hashable]:
        """The variables."""
        return list(self._core.definition)

    @property
    def edges(self) -> list[tuple[Hashable, Hashable]]:
        """The (parent, child) pairs."""
        return dag.list_edges(self.parents)

    @property
    def parents(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """The parents of each variable."""
        return list_parents(self._core.definition)

    @property
    def states(self) -> dict[Hashable, States]:
        """The states of each discrete variable.

        Those of a binned variable are intervals. A state of None stands for a missing value.
        """
        return {name: states for name, states, _ in self._core.schema.header.coded}

    @property
    def bin_edges(self) -> dict[Hashable, Any]:
        """The edges of each binned variable's bins, from minus infinity to infinity.

        A bin holds its left edge, and not its right. For dates and durations, the outer two edges
        are about those of the training values.
        """
        edges = {}
        for name, _, bins in self._core.schema.header.coded:
            if bins is not None:
                clock = self._core.readings[name].clock
                edges[name] = bins.open_edges if clock is None else clock.to_answers(bins.edges)
        return edges

    @property
    def rules(self) -> list[str]:
        """What every training row obeyed, and sampled and imputed values obey, in words."""
        return list(describe_rules(self._core.schema.header, self._core.readings))

    def summary(self) -> pd.DataFrame:
        """Return how strong each edge is, and which way it works.

        Both are estimated from seeded draws of the network, so they need no table, and work alike
        for every kind of node.

        Returns
        -------
        pandas.DataFrame
            A row for each edge, the strongest first. ``strength`` is what the ``parent`` tells of
            the ``child`` beyond the child's other parents, in nats for each row. That of a
            continuous parent levels off at about 4, where it all but fixes the child. ``trend``
            says whether the child is "rising" or "falling" with the parent, or "mixed". It is
            missing if either has states without an order.
        """
        edges = pd.DataFrame(self._core.summary, columns=EdgeSummary._fields, dtype=object)
        edges = edges.astype({"strength": float})
        return edges.sort_values("strength", ascending=False, kind="stable", ignore_index=True)

    def discretize(self, n_bins: Any = "auto") -> Self:
        """Return a network of probability tables that approximates this one.

        Its questions have exact answers, and every format holds it. Each variable keeps its
        marginal distribution. One whose table would have over 32,768 entries keeps only its most
        telling parents. A network that has only tables is returned as it is.

        Parameters
        ----------
        n_bins : "auto", int or dict, default="auto"
            The most bins of each continuous variable, of about equal weight. "auto" takes from 5
            to 10, and fewer where variables have many parents. A dict gives some variables a count
            or a list of cuts, such as ``{"age": [18, 65]}``.

        Returns
        -------
        BayesianNetwork
            A network whose continuous variables are binned. It still takes and gives raw values.
        """
        return self._from_core(Core(discretize(self._core, n_bins), self._core.readings))

    def table(self, node: Hashable) -> pd.DataFrame:
        """Return a discrete variable's probabilities, given its parents.

        Parameters
        ----------
        node : variable
            A discrete variable.

        Returns
        -------
        pandas.DataFrame
            A row for each configuration of the parents, and a column for each state.
        """
        found, shape = self._look_up(node)
        if node in self._core.schema.header.continuous_index:
            raise ValueError(
                f"{node!r} is continuous, so it has no table. See summary(), or coefficients() if "
                "it is Gaussian, or take the table from discretize()."
            )
        return self._as_frame(node, found.list_parameters(node, shape))

    def coefficients(self, node: Hashable) -> pd.DataFrame:
        """Return a continuous variable's regression on its parents.

        Parameters
        ----------
        node : variable
            A continuous variable.

        Returns
        -------
        pandas.DataFrame
            A row for each configuration of the discrete parents. The columns are
            ``"(intercept)"``, the continuous parents, and ``"(std)"`` for the standard deviation of
            the rest.
        """
        found, shape = self._look_up(node)
        if node not in self._core.schema.header.continuous_index:
            raise ValueError(f"{node!r} is discrete, so it has a table(), and no coefficients.")
        return self._as_frame(node, found.list_parameters(node, shape))

    def counts(self, node: Hashable) -> pd.DataFrame:
        """Return the training rows behind each cell of `table`, or each row of `coefficients`.

        Parameters
        ----------
        node : variable
            Any variable of a learned network.

        Returns
        -------
        pandas.DataFrame
            The number of rows that have `node` and all its parents, or the sum of their weights.
        """
        found, shape = self._look_up(node)
        if found.counts is None:
            raise ValueError(f"{node!r} has no counts. {WITHOUT_COUNTS}")
        return self._as_frame(node, found.list_counts(node, shape))

    def query(
        self,
        variables: Any,
        evidence: Values | None = None,
        *,
        likelihoods: Values | None = None,
        do: Values | None = None,
        interval: float | None = None,
        quantiles: Sequence[float] | None = None,
    ) -> Any:
        """Return the distribution of `variables`, given `evidence`.

        It is exact, unless an `ApproximationWarning` says otherwise or it comes from sampling. A
        sampled answer lists the Monte Carlo error of its numbers in ``attrs["standard_error"]``.

        Parameters
        ----------
        variables : variable or list of variables
            What to ask about.
        evidence : dict, default=None
            The observed state or value of other variables. For a discrete variable, a set or list
            means any of its states. For a continuous one, a `pandas.Interval` means a range. A
            missing value observes nothing.
        likelihoods : dict, default=None
            Soft evidence, such as ``{"xray": {"yes": 0.7, "no": 0.2}}``: how likely what you saw
            is under each state of a discrete variable. Only the ratios matter.
        do : dict, default=None
            The states or values that other variables are set to from outside, as in `do`.
        interval : float, default=None
            A level such as 0.95, for bounds on each number of the answer. They reflect how few
            rows the parameters rest on, and take the graph for granted.
        quantiles : list of float, default=None
            Levels such as ``[0.05, 0.95]``. The answer for a continuous or a binned variable is
            then its quantiles, indexed by level.

        Returns
        -------
        pandas.Series, pandas.DataFrame or dict
            For discrete variables, the joint probabilities, indexed by state or by tuple of
            states. For a continuous variable, its ``mean`` and ``std``, with the probability that
            it is ``missing`` if that is a state, and for a list of them a frame with those columns.
            The distribution need not be normal; `sample` shows its shape. A list of both types
            gives a dict with each variable's answer. With `interval`, each number becomes a row
            with the columns ``probability`` or ``estimate``, ``lower`` and ``upper``.
        """
        asked, is_single = self._read_variables(variables)
        self._core.check_interval(interval)
        given = self._core.read_evidence(evidence, likelihoods, do)
        return Query(self._core, asked, is_single, given, interval, read_levels(quantiles)).answer()

    def covariance(
        self,
        variables: Any,
        evidence: Values | None = None,
        *,
        likelihoods: Values | None = None,
        do: Values | None = None,
    ) -> pd.DataFrame:
        """Return the covariance matrix of continuous variables.

        Parameters
        ----------
        variables : list of variables
            What to ask about.
        evidence, likelihoods, do : dict, default=None
            What is observed and what is set, as in `query`.

        Returns
        -------
        pandas.DataFrame
            A row and a column for each variable.
        """
        asked, _ = self._read_variables(variables)
        situation = self._core.pose(asked, self._core.read_evidence(evidence, likelihoods, do))
        if coded := [name for name in asked if name in self._core.schema.header.coded_index]:
            raise ValueError(f"{coded[0]!r} is discrete, so it has no covariance.")
        labels = pd.Index(asked, tupleize_cols=False)
        _, covariance = situation.engine.find_moments(situation, asked)
        return pd.DataFrame(covariance, labels, labels.copy())

    def posteriors(
        self,
        evidence: Values | None = None,
        *,
        likelihoods: Values | None = None,
        do: Values | None = None,
    ) -> dict[Hashable, pd.Series]:
        """Return the distribution of each variable that is neither observed nor set.

        All share one pass, so this is far faster than a query for each.

        Parameters
        ----------
        evidence, likelihoods, do : dict, default=None
            What is observed and what is set, as in `query`.

        Returns
        -------
        dict
            What `query` says of each variable.
        """
        return find_posteriors(self._core, self._core.read_evidence(evidence, likelihoods, do))

    def most_probable(
        self,
        evidence: Values | None = None,
        *,
        likelihoods: Values | None = None,
        do: Values | None = None,
    ) -> dict[Hashable, Any]:
        """Return the likeliest joint state of the variables that are neither observed nor set.

        It need not give each variable its own likeliest state.

        Parameters
        ----------
        evidence, likelihoods, do : dict, default=None
            What is observed and what is set, as in `query`.

        Returns
        -------
        dict
            The state of each discrete variable, which for a binned one is its bin, and each
            continuous variable's mean given those states.
        """
        situation = self._core.pose_to_all(self._core.read_evidence(evidence, likelihoods, do))
        mode, names = situation.engine.find_mode(situation), situation.engine.list_open(situation)
        return {name: self._core.schema.decode_cell(name, mode[name][0]) for name in names}

    def do(self, values: Values) -> Self:
        """Return the network in which these variables are set from outside, and lose their parents.

        That tells the effect of an action only if the edges are causal, and no common cause of the
        variables is unmeasured. A graph learned from observations promises neither.

        Parameters
        ----------
        values : dict
            The state or value that each variable is set to.

        Returns
        -------
        BayesianNetwork
            A new network.
        """
        settings = self._core.read_evidence(None, None, values, do_name="values")
        changed = intervene(self._core.definition, settings)
        # The user has taken every edge for a cause, which settles its direction.
        stated = {name: amend(node, stated=node.parents) for name, node in changed.items()}
        return self._from_core(Core(stated, self._core.drop_rules_of(settings.settings)))

    def effect(
        self,
        outcome: Hashable,
        treatment: Hashable,
        values: Sequence[Any],
        evidence: Values | None = None,
        *,
        likelihoods: Values | None = None,
        interval: float | None = None,
    ) -> pd.DataFrame:
        """Return how the outcome changes if the treatment is set to one value, and not another.

        This is what the network implies, and a causal effect only under the assumptions of `do`. To
        measure an effect from a table, use `EffectEstimator`. It is an error if the answer would
        rest on a direction that the data leave open, or on an edge that a search left out.

        Parameters
        ----------
        outcome, treatment : variable
            What responds, and what is set.
        values : pair
            The baseline state or value of the treatment, and then the one to compare with it.
        evidence, likelihoods : dict, default=None
            What is known of the rows in question, as in `query`.
        interval : float, default=None
            A level such as 0.95. The bounds allow for the fitted parameters and take the graph as
            given, so there are none if a search chose the parents of the treatment or the outcome.

        Returns
        -------
        pandas.DataFrame
            The column ``effect``, and with `interval` also ``lower`` and ``upper``. A continuous
            outcome has the one row ``"mean"``, and a category has a row for the probability of
            each state. A sampled answer has its Monte Carlo error in ``attrs["standard_error"]``.
        """
        check_pair(values)
        experiment, difference = Experiment(self._core, outcome, treatment), np.array([[-1.0, 1.0]])
        return experiment.compare(list(values), evidence, likelihoods, difference, interval)

    def adjustment_set(self, treatment: Hashable, outcome: Hashable) -> list[Hashable]:
        """Return variables that block every back-door path from the treatment to the outcome.

        Among such sets it takes the one that gives the most precise estimate. It is an error if
        there is none, or if the data leave open a direction that it depends on. A learned graph
        lacks weak edges, so add any other column that came before the treatment.

        Parameters
        ----------
        treatment, outcome : variable
            What is set, and what responds.

        Returns
        -------
        list
            What to pass to `EffectEstimator` as ``adjust_for``. It has no hidden variable.
        """
        return Experiment(self._core, outcome, treatment).find_adjustment()

    def sample(
        self,
        n_samples: int = 1,
        random_state: RandomState = None,
        *,
        evidence: Values | None = None,
        likelihoods: Values | None = None,
        do: Values | None = None,
        keep_rules: bool = True,
    ) -> pd.DataFrame:
        """Draw rows from the network.

        Parameters
        ----------
        n_samples : int, default=1
            The number of rows.
        random_state : int, RandomState, Generator or None, default=None
            Pass an int to get the same rows from every call.
        evidence, likelihoods, do : dict, default=None
            What is observed and what is set, as in `query`.
        keep_rules : bool, default=True
            Whether the values obey `rules`, and repeat those that many training rows share.

        Returns
        -------
        pandas.DataFrame
            The rows, with the dtypes of the training table. Without one, the discrete variables
            are categorical.
        """
        check_integer("n_samples", n_samples, 0)
        given, rng = self._core.read_evidence(evidence, likelihoods, do), make_rng(random_state)
        return completing.sample(self._core, n_samples, given, rng, keep_rules)

    def markov_blanket(self, node: Hashable) -> list[Hashable]:
        """Return the variables that, once known, make all others irrelevant to `node`.

        Parameters
        ----------
        node : variable
            Any variable.

        Returns
        -------
        list
            Its parents, its children and the children's other parents.
        """
        self._core.schema.check_variables("node", [node])
        blanket = dag.markov_blanket(self.parents, node)
        return [other for other in self.nodes if other in blanket]

    def score_samples(
        self, X: Any, *, unseen: str = "marginalize", interventions: Any = None
    ) -> Array:
        """Return the log-likelihood of each row. A continuous variable counts by its density.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_variables)
            A frame's columns are matched by label, and an array's by position. Absent columns and
            missing values are summed out.
        unseen : {"marginalize", "rare"}, default="marginalize"
            Whether a category that is none of the states is summed out too, or counts as rarer
            than any of them. Choose "rare" to find odd rows.
        interventions : array of shape (n_samples,), default=None
            For each row, the variable that an experiment set, a list of several, or None.
            Their values are taken as given.

        Returns
        -------
        ndarray of shape (n_samples,)
            The natural logarithms.
        """
        return self._core.score(self._core.schema.match(X).annotate(None, interventions), unseen)

    def impute(self, X: Any, *, keep_rules: bool = True) -> pd.DataFrame:
        """Fill in each missing value from the rest of its row.

        A category gets its most probable state, a binned variable its median, and any other its
        mean. Where the network has tables, discrete cells are filled first and parents first, each
        given those before, so that the completed row is always possible.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_variables)
            The rows, as in `score_samples`.
        keep_rules : bool, default=True
            Whether the values obey `rules`, for which a mean is rounded to its column's step.

        Returns
        -------
        pandas.DataFrame
            The rows with their missing values filled in.
        """
        frame, _ = completing.impute(self._core, self._core.schema.match(X), keep_rules)
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def update(
        self,
        X: Any,
        sample_weight: Any = None,
        *,
        weighting: str = "auto",
        prior_rows: float | None = None,
        interventions: Any = None,
    ) -> Self:
        """Return the network with the same graph that has also seen these rows.

        The earlier rows are not needed. Bins keep their cuts, and missing values are inferred by
        EM. A new state is added with a warning, or named in an error if it cannot be.

        Parameters
        ----------
        X : frame or array of shape (n_samples, n_variables)
            The new rows, as in `score_samples`.
        sample_weight : array of shape (n_samples,), default=None
            The weight of each row.
        weighting : {"auto", "counts", "relative"}, default="auto"
            What the weights mean, as for the learners.
        prior_rows : float, default=None
            How many rows a distribution without counts is worth, such as one that was written by
            hand or read from BIF. None means 100, with a warning. Others do not use it.
        interventions : array of shape (n_samples,), default=None
            For each row, the variable that an experiment set, a list of several, or None.

        Returns
        -------
        BayesianNetwork
            A new network.
        """
        check_number("prior_rows", prior_rows, 0, MAX_TOTAL_WEIGHT, open_low=True, also=[None])
        columns = self._core.schema.match(X).annotate(sample_weight, interventions)
        columns = columns._replace(weights=weigh_evidence(columns, weighting))
        return self._from_core(update(self._core, columns, prior_rows))

    def save(self, path: str | os.PathLike[str], *, portable_names: bool = True) -> None:
        """Write the network to a file, atomically.

        Parameters
        ----------
        path : str or path
            Its suffix picks the format: ``.json``, ``.bif``, ``.xmlbif`` (or ``.bifxml``,
            ``.xml``), ``.net``, ``.xdsl`` or ``.dot``. Add ``.gz`` to compress it. Only JSON keeps
            counts, rules and dtypes. DOT holds the graph alone. A format that
            cannot hold some node gets the network of `discretize`, with a `PortabilityWarning`.
        portable_names : bool, default=True
            Whether to replace the names and states that pgmpy, pyAgrum or bnlearn cannot read,
            such as "rather low" or a bin, by plain words. `load` gives the originals back. JSON
            and DOT always keep the originals.
        """
        check_flag("portable_names", portable_names)
        chosen = formats.choose(Path(path))
        definition = self._fit_into(chosen.kinds, "This format")
        formats.save(chosen, definition, self._core.readings, Path(path), portable_names)

    def _fit_into(self, kinds: Collection[type[Node]] | None, holder: str) -> Definition:
        """Return the nodes if all are of these kinds, and otherwise tables in their place."""
        definition = self._core.definition
        others = [name for name in definition if kinds and type(definition[name]) not in kinds]
        if not others:
            return definition
        tables = discretize(self._core, "auto")
        n_lost = len(self.edges) - sum(len(node.parents) for node in tables.values())
        loss = f", which leave out {n_lost} of its {len(self.edges)} edges" if n_lost else ""
        warn(
            f"{holder} cannot hold the {definition[others[0]].label} variable {others[0]!r}, so it "
            f"gets probability tables that approximate the network{loss}. Call discretize() to "
            "choose the bins, or save it as .json to keep it whole.",
            PortabilityWarning,
        )
        return tables

    def to_dot(self) -> str:
        """Return the graph in Graphviz's DOT language.

        Returns
        -------
        str
            The text of a ``digraph``, which has the nodes and the edges and no probabilities.
        """
        return write_dot(self._core.definition)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, encoding: str | None = None) -> Self:
        """Read a network from a file.

        Parameters
        ----------
        path : str or path
            A JSON, BIF, XMLBIF, NET or XDSL file, gzipped or not. Its content tells which.
        encoding : str, default=None
            The encoding of its text, such as "latin-1". By default that is UTF-8 or UTF-16, or for
            XML the one that the file declares.

        Returns
        -------
        BayesianNetwork
            The network that the file describes.
        """
        return cls._from_core(Core(*formats.load(Path(path), encoding)))

    def to_pgmpy(self) -> Any:
        """Convert the network for pgmpy.

        Returns
        -------
        pgmpy.models.DiscreteBayesianNetwork or pgmpy.models.LinearGaussianBayesianNetwork
            The latter if all variables are Gaussian. Any other network that is not made of tables
            is converted by `discretize`, with a `PortabilityWarning`.
        """
        definition = self._core.definition
        if len(select(definition, GaussianNode)) < len(definition):
            definition = self._fit_into([CategoricalNode], "pgmpy")
        return pgmpy_bridge.to_model(label_bins(definition, self._core.readings))

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """Convert a network of pgmpy.

        Parameters
        ----------
        model : DiscreteBayesianNetwork or LinearGaussianBayesianNetwork
            It must have all its CPDs.

        Returns
        -------
        BayesianNetwork
            The network with the same graph and distributions.
        """
        return cls._from_core(Core(pgmpy_bridge.from_model(model)))

    def _list_directed(self, with_knowledge: bool) -> list[tuple[Hashable, Hashable]]:
        return list_directed_edges(self._core.definition, with_knowledge)

    def _look_up(self, name: Hashable) -> tuple[Node, list[int]]:
        self._core.schema.check_variables("node", [name])
        return self._core.definition[name], parent_shape(self._core.definition, name)

    def _as_frame(self, name: Hashable, listing: Listing) -> pd.DataFrame:
        schema, parents = self._core.schema, self._core.definition[name].parents
        given = [parent for parent in parents if parent in schema.header.coded_index]
        if listing.columns is None:
            columns = schema.index_states([name])
        else:
            columns = pd.Index(listing.columns, tupleize_cols=False)
        index = schema.index_states(given) if given else None
        return pd.DataFrame(listing.rows, index, columns, copy=True)

    def _read_variables(self, variables: Any) -> tuple[list[Hashable], bool]:
        """Return the variables of a query, and whether that was just one, and no list."""
        if isinstance(variables, Hashable) and variables in self._core.definition:
            return [variables], True
        asked = list(variables) if pd.api.types.is_list_like(variables) else [variables]
        self._core.schema.check_variables("variables", asked)
        return asked, False
