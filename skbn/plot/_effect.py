"""The response of an outcome to a treatment."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from skbn._graphs.reading import find_learner
from skbn._network.effects import Experiment
from skbn._network.network import BayesianNetwork
from skbn._schema.matching import encode_value
from skbn.plot._axes import get_axes
from skbn.plot._cards import as_text, name_state

_LEVELS = np.linspace(0.05, 0.95, 10).tolist()  # of the treatment's quantiles


class EffectDisplay:
    """An outcome's mean or probability, as a treatment is set to each of some values.

    Parameters
    ----------
    curve : pandas.DataFrame
        Indexed by the treatment's values, with the column ``estimate`` and perhaps ``lower`` and
        ``upper``.
    label : str, default=""
        What the estimates are of.
    is_continuous : bool, default=True
        Whether to join the values by a line, or else to draw each with a bar.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    line_ : matplotlib Line2D
        The estimates.
    band_ : matplotlib Collection or None
        The intervals.

    Examples
    --------
    >>> from skbn.datasets import load_network
    >>> from skbn.plot import EffectDisplay
    >>> display = EffectDisplay.from_estimator(load_network("asia"), "lung", "smoke", state="yes")
    >>> display.curve["estimate"].round(2).to_dict()
    {'yes': 0.1, 'no': 0.01}
    """

    def __init__(self, curve: pd.DataFrame, *, label: str = "", is_continuous: bool = True) -> None:
        self.curve = curve
        self.label = label
        self.is_continuous = is_continuous

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        outcome: Hashable,
        treatment: Hashable,
        values: Sequence[Any] | None = None,
        evidence: Mapping[Hashable, Any] | None = None,
        *,
        likelihoods: Mapping[Hashable, Any] | None = None,
        state: Any = None,
        interval: float | None = 0.95,
        ax: Any = None,
    ) -> Self:
        """Compute the curve and draw it. It warns as `BayesianNetwork.effect` does.

        Parameters
        ----------
        estimator : fitted estimator or BayesianNetwork
            What holds the network.
        outcome, treatment : variable
            What responds, and what is set.
        values : list, default=None
            What the treatment is set to. None means all its states, or ten of its quantiles from
            5% to 95%.
        evidence, likelihoods : dict, default=None
            What is known of the rows in question.
        state : state, default=None
            That of a categorical outcome whose probability is drawn. None means the last.
        interval : float or None, default=0.95
            The level of the band. There is none if the network was not learned, or has hidden
            variables.
        ax : matplotlib Axes, default=None
            Where to draw. None means a new figure.

        Returns
        -------
        EffectDisplay
            The display, with the numbers in ``curve``.
        """
        network = getattr(learner := find_learner(estimator, "estimator"), "network_", learner)
        if not isinstance(network, BayesianNetwork):
            raise TypeError(f"estimator must be a network, or have learned one; got {estimator!r}.")
        experiment, header = (
            Experiment(network._core, outcome, treatment),
            network._core.schema.header,
        )
        is_continuous = header.is_numeric(treatment)
        if values is None and is_continuous:
            usual = network.query(treatment, evidence, likelihoods=likelihoods, quantiles=_LEVELS)
            values = usual.unique().tolist()
        values = list(network.states[treatment] if values is None else values)
        level = interval if network._core.is_learned and not network._core.hidden else None
        found = experiment.compare(values, evidence, likelihoods, np.eye(len(values)), level)
        label = f"mean of {outcome}"
        if not header.is_numeric(outcome):
            variable = header.get_coded(outcome)
            n_states = len(variable.states)
            code = (
                n_states - 1
                if state is None
                else encode_value(variable, network._core.readings[outcome], state)
            )
            found = found.iloc[code::n_states].clip(0, 1)
            label = f"P({outcome} = {name_state(variable.states[code])})"
        curve = found.rename(columns={"effect": "estimate"})
        curve.index = pd.Index(values, name=treatment, tupleize_cols=False)
        return cls(curve, label=label, is_continuous=is_continuous).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the curve.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None means a new figure.

        Returns
        -------
        EffectDisplay
            This display.
        """
        self.ax_ = ax = get_axes(ax)
        is_line = self.is_continuous and self.curve.index.dtype.kind in "biufmM"
        curve = (self.curve.sort_index() if is_line else self.curve).apply(_in_days)
        places = _in_days(curve.index) if is_line else range(len(curve))
        (self.line_,) = ax.plot(places, curve["estimate"], "-" if is_line else "o")
        self.figure_, self.band_, colour = ax.figure, None, self.line_.get_color()
        if "lower" in curve and is_line:
            self.band_ = ax.fill_between(
                places, curve["lower"], curve["upper"], color=colour, alpha=0.2, linewidth=0
            )
        elif "lower" in curve:
            self.band_ = ax.vlines(places, curve["lower"], curve["upper"], color=colour)
        if not is_line:
            ax.set_xticks(places, list(map(name_state, curve.index)), parse_math=False)
            ax.set_xlim(-0.5, len(curve) - 0.5)
        ax.set_xlabel(f"{as_text(curve.index.name)}, as it is set", parse_math=False)
        ax.set_ylabel(as_text(self.label), parse_math=False)
        return self


def _in_days(values: Any) -> Any:
    """matplotlib has an axis for dates, but none for durations."""
    return values / pd.Timedelta(days=1) if values.dtype.kind == "m" else values
