"""Pictures of networks and searches. Drawing needs matplotlib: ``pip install skbn[plot]``."""

from skbn.plot._convergence import ConvergenceDisplay
from skbn.plot._network import NetworkDisplay

__all__ = ["ConvergenceDisplay", "NetworkDisplay"]
