"""The response of an outcome to a treatment."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from skbn._network.effects import Experiment
from skbn._schema.matching import encode_value
from skbn.plot._axes import find_network, get_axes
from skbn.plot._cards import as_text, name_state
from skbn.plot._curves import draw_curve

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
        network = find_network(estimator)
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
        self.figure_ = ax.figure
        self.line_, self.band_ = draw_curve(ax, self.curve, self.is_continuous)
        ax.set_xlabel(f"{as_text(self.curve.index.name)}, as it is set", parse_math=False)
        ax.set_ylabel(as_text(self.label), parse_math=False)
        return self
