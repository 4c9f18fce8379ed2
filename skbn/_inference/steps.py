"""What an inference engine provides for EM."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._nodes.base import Node


class Effort(NamedTuple):
    tolerance: float  # in nats per row of weight: a cycle that gains less is the last
    most_cycles: int  # of three steps each
    n_sweeps: int  # of the rows that are too costly to sum over; the later half is averaged
    budget: float  # the share of the limits that exact inference may use


TO_CONVERGENCE = Effort(tolerance=1e-7, most_cycles=200, n_sweeps=60, budget=1.0)
ROUGHLY = Effort(tolerance=1e-3, most_cycles=4, n_sweeps=6, budget=0.25)  # enough to draw from


class Steps(ABC):
    """The steps of EM for one graph on one table.

    A *point* holds all the parameters, in units in which their changes matter about equally.
    """

    point: Array
    effort: Effort
    needs_renewal = False  # whether `renew` is to follow a rough fit

    @abstractmethod
    def improve(self, point: Array) -> tuple[Array, float]:
        """Take one E and one M step. Also return the objective of `point`, per row of weight."""

    def project(self, point: Array) -> Array:
        """Return the nearest point that is valid."""
        return point

    def prepare(self, effort: Effort, rng: np.random.Generator, deadline: float) -> None:  # noqa: B027
        """Estimate what the steps that follow will hold fixed."""

    def renew(self) -> None:  # noqa: B027
        """Revise whatever had to be guessed before there was a fit."""

    @abstractmethod
    def list_nodes(self) -> list[Node]:
        """Return the nodes at the current point, which are not yet published."""

    @abstractmethod
    def complete(self, rng: np.random.Generator) -> Table:
        """Return the table with a draw from its posterior for every missing value."""

    @abstractmethod
    def warn_of_approximations(self) -> None: ...
