"""How one variable depends on each of its parents."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, Self

import pandas as pd

from skbn._network.core import Core
from skbn._network.curves import trace_curves
from skbn._network.dependence import list_commonest
from skbn._schema.matching import encode_value
from skbn._validation import check_level
from skbn.plot._axes import find_network, get_panels
from skbn.plot._cards import as_text, name_state, shorten
from skbn.plot._curves import draw_curve

_MOST_PANELS, _MOST_LINES, _MOST_COLUMNS = 12, 6, 3
_PANEL_INCHES = 3.4, 2.7


class DependenceDisplay:
    """A variable's mean or probabilities, along each parent, averaged over its other parents.

    It shows the variable's own distribution. `EffectDisplay` shows what setting a variable does by
    all paths.

    Parameters
    ----------
    curves : dict
        For each parent, a frame that is indexed by its values or states. It has the column
        ``estimate``, and perhaps ``lower`` and ``upper``. For a category, it also has ``state``.
    label : str, default=""
        What the estimates are of.
    continuous : list, default=()
        The parents whose values are joined by a line.

    Attributes
    ----------
    axes_ : dict
        The matplotlib Axes of each parent.
    figure_ : matplotlib Figure
        Their figure.
    lines_, bands_ : dict
        For each parent, the artists of its estimates and of its intervals: a list with one of each
        for every state that is shown, or for the mean.

    References
    ----------
    Friedman (2001). Greedy function approximation: a gradient boosting machine. Annals of
    Statistics 29, 1189–1232.

    Examples
    --------
    >>> from skbn.datasets import load_network
    >>> from skbn.plot import DependenceDisplay
    >>> display = DependenceDisplay.from_estimator(load_network("asia"), "lung", state="yes")
    >>> display.curves["smoke"]["estimate"].round(2).to_dict()
    {'yes': 0.1, 'no': 0.01}
    """

    def __init__(
        self,
        curves: dict[Hashable, pd.DataFrame],
        *,
        label: str = "",
        continuous: Sequence[Hashable] = (),
    ) -> None:
        self.curves = curves
        self.label = label
        self.continuous = continuous

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        variable: Hashable,
        parents: Sequence[Hashable] | None = None,
        *,
        state: Any = None,
        interval: float | None = 0.95,
        ax: Any = None,
    ) -> Self:
        """Compute the curves and draw them.

        Parameters
        ----------
        estimator : fitted estimator or BayesianNetwork
            What holds the network.
        variable : variable
            What depends on its parents.
        parents : list, default=None
            Those to draw a panel for. None means all, or the twelve strongest.
        state : state, default=None
            That of a category whose probability is drawn. None means the last of two, and else
            all, or the six commonest.
        interval : float or None, default=0.95
            The level of the bands, which take the graph as given. There are none if the network
            was not learned, or has hidden variables.
        ax : matplotlib Axes or list of Axes, default=None
            One for each parent. None means a new figure.

        Returns
        -------
        DependenceDisplay
            The display, with the numbers in ``curves``.
        """
        core = find_network(estimator)._core
        core.schema.check_variables("variable", [variable])
        if interval is not None:
            check_level("interval", interval)
        level = interval if core.is_learned and not core.hidden else None
        header, curves = core.schema.header, {}
        chosen = _choose_parents(core, variable, parents)
        for parent, (cells, columns) in trace_curves(core, variable, chosen, level).items():
            index = _label_cells(core, parent, cells)
            if header.is_numeric(variable):
                means = {
                    key: core.schema.decode_numbers(variable, columns[key][0]) for key in columns
                }
                curves[parent] = pd.DataFrame(means, index)
                continue
            states = header.get_coded(variable).states
            curves[parent] = pd.concat(
                pd.DataFrame({key: columns[key][code] for key in columns}, index).assign(
                    state=name_state(states[code])
                )
                for code in _choose_states(core, variable, state)
            )
        label = f"{'mean' if header.is_numeric(variable) else 'probability'} of {variable}"
        return cls(curves, label=label, continuous=list(filter(header.is_numeric, chosen))).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : matplotlib Axes or list of Axes, default=None
            One for each parent. None means a new figure.

        Returns
        -------
        DependenceDisplay
            This display.
        """
        n_columns = min(len(self.curves), _MOST_COLUMNS)
        shape = math.ceil(len(self.curves) / n_columns), n_columns
        panels = get_panels(ax, len(self.curves), shape, _PANEL_INCHES)
        self.axes_, self.figure_ = dict(zip(self.curves, panels, strict=True)), panels[0].figure
        self.lines_, self.bands_ = dict[Hashable, list[Any]](), dict[Hashable, list[Any]]()
        for parent, panel in self.axes_.items():
            curve = self.curves[parent]
            by_state = dict(iter(curve.groupby("state", sort=False))) if "state" in curve else {}
            parts = [part.drop(columns="state") for part in by_state.values()] or [curve]
            drawn = [draw_curve(panel, part, parent in self.continuous) for part in parts]
            self.lines_[parent], self.bands_[parent] = map(list, zip(*drawn, strict=True))
            panel.set_xlabel(as_text(parent), parse_math=False)
            if by_state and panel is panels[0]:
                above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False}
                labels = list(map(shorten, by_state))
                legend = panel.legend(self.lines_[parent], labels, ncols=2, fontsize=7, **above)
                for text in legend.get_texts():
                    text.set_parse_math(False)
        for panel in panels[::n_columns]:
            panel.set_ylabel(as_text(self.label), parse_math=False)
        return self


def _choose_parents(core: Core, variable: Hashable, parents: Any) -> list[Hashable]:
    own = core.definition[variable].parents
    if not own:
        raise ValueError(f"{variable!r} has no parents. network.query gives its distribution.")
    if parents is None:
        edges = sorted(core.summarise([variable]), key=lambda edge: -edge.strength)
        return [edge.parent for edge in edges[:_MOST_PANELS]]
    if not pd.api.types.is_list_like(parents) or not len(parents) or not {*parents} <= {*own}:
        raise ValueError(f"parents must list some of {list(own)}; got {parents!r}.")
    return list(parents)


def _choose_states(core: Core, variable: Hashable, state: Any) -> list[int]:
    coded = core.schema.header.get_coded(variable)
    if state is not None:
        return [encode_value(coded, core.readings[variable], state)]
    if len(coded.states) == 2:
        return [1]
    drawn = core.draw(1000)[variable]
    return sorted(list_commonest(drawn, _MOST_LINES, len(coded.states)).tolist())


def _label_cells(core: Core, parent: Hashable, cells: Any) -> pd.Index:
    """A bin lies at its mean."""
    if parent in core.schema.header.coded_index:
        if (bins := core.schema.header.get_coded(parent).bins) is None:
            return core.schema.index_states([parent]).take(cells)
        cells = bins.average_slices(1)[cells]
    return pd.Index(core.schema.decode_numbers(parent, cells), name=parent)
