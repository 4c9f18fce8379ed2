"""The response of an outcome to a treatment."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from skbn._estimators.effect import EffectEstimator
from skbn._network.effects import Experiment
from skbn._network.network import BayesianNetwork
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
        outcome: Hashable | None = None,
        treatment: Hashable | None = None,
        values: Sequence[Any] | None = None,
        evidence: Mapping[Hashable, Any] | None = None,
        *,
        likelihoods: Mapping[Hashable, Any] | None = None,
        state: Any = None,
        interval: float | str | None = "auto",
        ax: Any = None,
    ) -> Self:
        """Compute the curve and draw it. For a network, it refuses and warns as its `effect` does.

        Parameters
        ----------
        estimator : fitted EffectEstimator, fitted learner or BayesianNetwork
            The first has its own question, and so takes only `state`, `interval` and `ax`.
        outcome, treatment : variable, default=None
            What responds, and what is set.
        values : list, default=None
            What the treatment is set to. None means all its states, or ten of its quantiles from
            5% to 95%.
        evidence, likelihoods : dict, default=None
            What is known of the rows in question.
        state : state, default=None
            That of a categorical outcome whose probability is drawn. None means the last.
        interval : float, "auto" or None, default="auto"
            The level of the band. "auto" is an `EffectEstimator`'s own. For a network it is 0.95 if
            the graph was given and fitted without hidden variables, and otherwise there is none.
        ax : matplotlib Axes, default=None
            Where to draw. None means a new figure.

        Returns
        -------
        EffectDisplay
            The display, with the numbers in ``curve``.
        """
        if isinstance(estimator, EffectEstimator):
            if any(
                given is not None for given in (outcome, treatment, values, evidence, likelihoods)
            ):
                raise ValueError("An EffectEstimator takes only state, interval and ax.")
            values, found = estimator._trace(estimator.level if interval == "auto" else interval)
            schema, outcome, treatment = estimator._schema, estimator.outcome, estimator.treatment
        else:
            network = find_network(estimator)
            schema, experiment = network._core.schema, Experiment(network._core, outcome, treatment)
            values = (
                _choose_values(network, treatment, evidence, likelihoods)
                if values is None
                else list(values)
            )
            found = experiment.compare(
                values,
                evidence,
                likelihoods,
                np.eye(len(values)),
                _choose_level(experiment, interval),
            )
        header = schema.header
        label = f"mean of {outcome}"
        if not header.is_numeric(outcome):
            variable = header.get_coded(outcome)
            n_states = len(variable.states)
            code = (
                n_states - 1
                if state is None
                else encode_value(variable, schema.readings[outcome], state)
            )
            found = found.iloc[code::n_states].clip(0, 1)
            label = f"P({outcome} = {name_state(variable.states[code])})"
        curve = found.rename(columns={"effect": "estimate"})
        curve.index = pd.Index(values, name=treatment, tupleize_cols=False)
        return cls(curve, label=label, is_continuous=header.is_numeric(treatment)).plot(ax)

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


def _choose_values(
    network: BayesianNetwork, treatment: Hashable, evidence: Any, likelihoods: Any
) -> list[Any]:
    if not network._core.schema.header.is_numeric(treatment):
        return list(network.states[treatment])
    usual = network.query(treatment, evidence, likelihoods=likelihoods, quantiles=_LEVELS)
    return usual.unique().tolist()


def _choose_level(experiment: Experiment, interval: Any) -> float | None:
    if not experiment.core.is_learned or experiment.core.hidden:
        return None
    if interval == "auto":
        return None if experiment.is_searched else 0.95
    return interval
