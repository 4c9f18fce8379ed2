"""The course of one or more searches."""

from collections.abc import Mapping
from typing import Any, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skbn._validation import check_option
from skbn.plot._axes import get_axes


class ConvergenceDisplay:
    """Fitness against generations or time.

    Parameters
    ----------
    histories : dict
        For each label, a learner's ``history_``.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    lines_ : list of matplotlib Line2D
        The curves of the best fitness.

    Examples
    --------
    >>> from skbn import EKGABNStructureEstimator, datasets
    >>> from skbn.plot import ConvergenceDisplay
    >>> frame = datasets.load_network("asia").sample(500, random_state=0)
    >>> learner = EKGABNStructureEstimator(random_state=0).fit(frame)
    >>> ConvergenceDisplay.from_estimator(learner, x="elapsed").ax_.get_xlabel()
    'seconds'
    """

    def __init__(self, histories: Mapping[str, pd.DataFrame]) -> None:
        self.histories = histories

    @classmethod
    def from_estimator(cls, estimator: Any, **options: Any) -> Self:
        """Plot the history of a fitted learner.

        Parameters
        ----------
        estimator : fitted structure learner, or dict of them
            A dict gives one curve for each learner, with its key as the label.
        **options : dict
            The parameters of `plot`.

        Returns
        -------
        ConvergenceDisplay
            The display, which holds the axes and the figure.
        """
        name = type(estimator).__name__.removesuffix("StructureEstimator")
        learners = estimator if isinstance(estimator, Mapping) else {name: estimator}
        for learner in learners.values():
            check_is_fitted(learner)
        return cls({label: learner.history_ for label, learner in learners.items()}).plot(**options)

    def plot(self, ax: Any = None, *, x: str = "iteration", show_mean: bool = False) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The axes to draw on. None makes a new figure.
        x : {"iteration", "elapsed"}, default="iteration"
            Whether the horizontal axis counts generations or seconds.
        show_mean : bool, default=False
            Whether to draw the mean fitness of the population too, as a dotted curve.

        Returns
        -------
        self : object
            The display, which holds the axes and the figure.
        """
        check_option("x", x, ["iteration", "elapsed"])
        self.ax_ = ax = get_axes(ax)
        self.figure_, self.lines_ = ax.figure, []
        for history in self.histories.values():
            steps = history["elapsed"] if x == "elapsed" else history.index
            self.lines_ += ax.plot(steps, history["best_fitness"])
            if show_mean:
                ax.plot(steps, history["mean_fitness"], ":", color=self.lines_[-1].get_color())
        ax.set(
            xlabel="seconds" if x == "elapsed" else "generation or step", ylabel="fitness (nats)"
        )
        # The labels go in afterwards: matplotlib 3.9 would drop one that starts with an underscore.
        legend = ax.legend(self.lines_, ["line"] * len(self.lines_))
        for text, label in zip(legend.get_texts(), self.histories, strict=True):
            text.set(text=str(label), parse_math=False)
        return self
