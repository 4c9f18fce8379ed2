"""Pictures of networks and searches. Drawing needs matplotlib (the ``plot`` extra)."""

from skbn._network.network import BayesianNetwork as _BayesianNetwork
from skbn.plot._convergence import ConvergenceDisplay
from skbn.plot._dependence import DependenceDisplay
from skbn.plot._effect import EffectDisplay
from skbn.plot._evidence import EvidenceDisplay
from skbn.plot._network import NetworkDisplay
from skbn.plot._notebook import draw_png as _draw_png
from skbn.plot._notebook import write_html as _write_html

_BayesianNetwork._draw_png = _draw_png
_BayesianNetwork._write_html = _write_html

__all__ = [
    "ConvergenceDisplay",
    "DependenceDisplay",
    "EffectDisplay",
    "EvidenceDisplay",
    "NetworkDisplay",
]
