"""Bayesian network structure learning and kernel ICA, in the style of scikit-learn."""

from skbn import datasets, exceptions, metrics, plot
from skbn._classifier import BayesianNetworkClassifier
from skbn._decomposition.class_conditional_ica import ClassConditionalICA
from skbn._decomposition.kernel_fisher import KernelFisherDiscriminant
from skbn._decomposition.kernel_ica import KernelICA
from skbn._model.networks.gaussian.network import ConditionalGaussianNetwork
from skbn._model.networks.network import DiscreteNetwork
from skbn._selector import MarkovBlanketSelector
from skbn._structure.bootstrap import BootstrapStructureEstimator
from skbn._structure.fixed import FixedStructureEstimator
from skbn._structure.genetic import AESLGAStructureEstimator, EKGABNStructureEstimator
from skbn._structure.hill_climbing import HillClimbStructureEstimator, MMHCStructureEstimator
from skbn._structure.k2 import K2StructureEstimator
from skbn._structure.trees import MWSTStructureEstimator, TANStructureEstimator

__version__ = "0.1.0"

__all__ = [
    "AESLGAStructureEstimator",
    "BayesianNetworkClassifier",
    "BootstrapStructureEstimator",
    "ClassConditionalICA",
    "ConditionalGaussianNetwork",
    "DiscreteNetwork",
    "EKGABNStructureEstimator",
    "FixedStructureEstimator",
    "HillClimbStructureEstimator",
    "K2StructureEstimator",
    "KernelFisherDiscriminant",
    "KernelICA",
    "MMHCStructureEstimator",
    "MWSTStructureEstimator",
    "MarkovBlanketSelector",
    "TANStructureEstimator",
    "datasets",
    "exceptions",
    "metrics",
    "plot",
]
