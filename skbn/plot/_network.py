"""A picture of a network: alone, against a reference, or with its posteriors."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from skbn._graphs.dag import Edge, Parents
from skbn._graphs.equivalence import find_reversible, list_directed
from skbn._graphs.reading import find_learner
from skbn._network.network import BayesianNetwork
from skbn._validation import check_flag, check_names
from skbn.plot._axes import get_axes, require_matplotlib
from skbn.plot._cards import Card, wrap, write_posterior_cards
from skbn.plot._edges import Link, compare_links, list_links, read_drawable

_LEAST_INCHES, _LARGEST_INCHES, _BORDER_INCHES = (4.5, 1), 40, 0.1


class NetworkDisplay:
    """A network in layers, with parents above their children and earlier tiers above later ones.

    An edge is as wide as it is strong, and its colour shows its trend, as `BayesianNetwork.summary`
    gives them.

    Parameters
    ----------
    graph : fitted learner, network, CPDAG, pgmpy or networkx graph, or list of (parent, child)
        What to draw.
    reference : any of the same, default=None
        A graph to compare with: each edge is then marked right, reversed, extra or missing.
    strengths : dict, default=None
        A number from 0 to 1 for each (parent, child), to show as the width of its edge instead.
    equivalence_class : bool or "auto", default="auto"
        Whether to leave the arrow off each edge that could as well point the other way, given the
        data and the learner's tiers, order, and required or forbidden edges. "auto" does so for a
        learned network, unless there is a `reference` or a `do`.
    evidence, likelihoods, do : dict, default=None
        As in `BayesianNetwork.posteriors`. With any, each node shows its posterior as bars; pass
        ``evidence={}`` for the marginals. A variable that is set loses the edges from its parents.
    highlight : variable or list of variables, default=None
        The nodes to pick out.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    labels_ : dict
        The text of each node.
    arrows_ : dict
        The patch of each (parent, child).
    undirected_ : set
        The keys of `arrows_` that are drawn without a head.
    bars_ : dict
        The rectangles of each node that has bars. Past eight states, the last is for all the
        least likely.

    References
    ----------
    Sugiyama, Tagawa and Toda (1981). Methods for visual understanding of hierarchical system
    structures. IEEE Transactions on Systems, Man, and Cybernetics 11, 109–125.

    Examples
    --------
    >>> from skbn.datasets import load_network
    >>> from skbn.plot import NetworkDisplay
    >>> display = NetworkDisplay(load_network("asia"), evidence={"xray": "yes"}, highlight="lung")
    >>> len(display.plot().bars_["lung"])
    2
    """

    def __init__(
        self,
        graph: Any,
        *,
        reference: Any = None,
        strengths: Mapping[Edge, float] | None = None,
        equivalence_class: bool | str = "auto",
        evidence: Mapping[Hashable, Any] | None = None,
        likelihoods: Mapping[Hashable, Any] | None = None,
        do: Mapping[Hashable, Any] | None = None,
        highlight: Any = None,
    ) -> None:
        self.graph = graph
        self.reference = reference
        self.strengths = strengths
        self.equivalence_class = equivalence_class
        self.evidence = evidence
        self.likelihoods = likelihoods
        self.do = do
        self.highlight = highlight

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, reference: Any = None, ax: Any = None, **options: Any
    ) -> Self:
        """Plot the graph of a fitted estimator.

        Parameters
        ----------
        estimator : fitted estimator
            A structure learner, or an estimator or a pipeline that holds one. The edges of a
            bootstrap are drawn as wide as they are strong.
        reference : graph, default=None
            A graph to compare with.
        ax : matplotlib Axes, default=None
            The axes to draw on. None makes a new figure.
        **options : dict
            The other parameters of the class.

        Returns
        -------
        NetworkDisplay
            The display, which holds the axes and the figure.
        """
        strengths, learner = {}, find_learner(estimator, "estimator")
        if hasattr(learner, "edge_strength_"):
            for row in learner.edge_strength_.itertuples():
                strengths[row.source, row.target] = strengths[row.target, row.source] = row.strength
        options.setdefault("strengths", strengths)
        return cls(learner, reference=reference, **options).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the network.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The axes to draw on. None makes a new figure of a size that suits the network.

        Returns
        -------
        self : object
            The display, which holds the axes and the figure.
        """
        return self._draw(partial(get_axes, ax))

    def _draw(self, find_axes: Callable[[tuple[float, float]], Any]) -> Self:
        require_matplotlib()
        from skbn.plot import _style
        from skbn.plot._drawing import Drawing

        (parents, undirected), is_class = read_drawable(self.graph, "graph"), self._shows_class()
        cards = self._write_cards(list(parents))
        parents |= {node: [] for node, card in cards.items() if card.role == "set"}
        links = self._list_links(parents, undirected, is_class)
        if self.reference is not None:
            links = self._compare(links, cards, is_class)
        nodes = self._network._core.definition if self._network else {}
        tiers = {name: node.tier for name, node in nodes.items() if node.tier is not None}
        drawing = Drawing(self._highlight(cards), links, tiers)
        entries = _style.list_entries(
            cards.values(), links.values(), self.reference is not None, is_class
        )

        inches = np.clip(drawing.natural_inches + _BORDER_INCHES, _LEAST_INCHES, _LARGEST_INCHES)
        n_columns = _style.count_columns(entries, inches[0])
        inches[1] += math.ceil(len(entries) / n_columns) * _style.LEGEND_ROW_INCHES
        self.ax_ = find_axes(tuple(inches))
        self.figure_ = self.ax_.figure
        drawing.add_to(self.ax_)
        if entries:
            drawing.shrink_with_edges(_style.add_legend(self.ax_, entries).get_lines())
        self.labels_, self.arrows_, self.bars_ = drawing.labels, drawing.arrows, drawing.bars
        self.undirected_ = {edge for edge, link in links.items() if not link.is_directed}
        self.figure_.figure.draw_without_rendering()
        return self

    @property
    def _network(self) -> BayesianNetwork | None:
        network = getattr(self.graph, "network_", self.graph)
        return network if isinstance(network, BayesianNetwork) else None

    def _shows_class(self) -> bool:
        if not isinstance(self.equivalence_class, str) or self.equivalence_class != "auto":
            check_flag('equivalence_class, unless "auto",', self.equivalence_class)
            return bool(self.equivalence_class)
        is_learned = self._network is not None and self._network._core.is_learned
        return is_learned and self.reference is None and self.do is None

    def _write_cards(self, nodes: list[Hashable]) -> dict[Hashable, Card]:
        if self.evidence is None and self.likelihoods is None and self.do is None:
            return {node: Card(wrap(node)) for node in nodes}
        if self._network is None:
            raise TypeError(
                "evidence and do need probabilities, and this graph has none. Pass a fitted "
                "learner or a network."
            )
        return write_posterior_cards(self._network, self.evidence, self.likelihoods, self.do)

    def _compare(
        self, links: dict[Edge, Link], cards: dict[Hashable, Card], is_class: bool
    ) -> dict[Edge, Link]:
        """Mark the links against the reference, and add cards for the nodes that only it has."""
        truth, undirected = read_drawable(self.reference, "reference")
        if not isinstance(self.graph, list | tuple | set):
            check_names("reference", truth, list(cards))
        cards |= {node: Card(wrap(node)) for node in truth if node not in cards}
        return compare_links(links, self._list_links(truth, undirected, is_class))

    def _list_links(
        self, parents: Parents, undirected: set[Edge], is_class: bool
    ) -> dict[Edge, Link]:
        if is_class and not undirected:
            undirected = find_reversible(parents, list_directed(self.graph, with_knowledge=True))
        # A comparison has its own use for the colours.
        summary = self._network._core.summary if self._network and self.reference is None else ()
        return list_links(parents, undirected, self.strengths or {}, summary)

    def _highlight(self, cards: dict[Hashable, Card]) -> dict[Hashable, Card]:
        chosen = self.highlight
        if chosen is None:
            return cards
        is_one = isinstance(chosen, Hashable) and chosen in cards
        nodes = list(chosen) if pd.api.types.is_list_like(chosen) and not is_one else [chosen]
        check_names("highlight", nodes, list(cards))
        return cards | {node: cards[node]._replace(is_highlighted=True) for node in nodes}
