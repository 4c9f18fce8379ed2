"""Pictures of networks and searches. Drawing needs matplotlib (the ``plot`` extra)."""

from skbn._network.network import BayesianNetwork as _BayesianNetwork
from skbn.plot._convergence import ConvergenceDisplay
from skbn.plot._effect import EffectDisplay
from skbn.plot._evidence import EvidenceDisplay
from skbn.plot._network import NetworkDisplay
from skbn.plot._notebook import draw_png as _draw_png

_BayesianNetwork._draw_png = _draw_png

__all__ = ["ConvergenceDisplay", "EffectDisplay", "EvidenceDisplay", "NetworkDisplay"]
