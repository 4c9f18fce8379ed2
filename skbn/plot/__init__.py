"""Pictures of networks and searches. Drawing needs matplotlib (the ``plot`` extra)."""

from skbn.plot._convergence import ConvergenceDisplay
from skbn.plot._network import NetworkDisplay

__all__ = ["ConvergenceDisplay", "NetworkDisplay"]
