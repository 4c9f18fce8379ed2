"""Bayesian network structure learning and kernel ICA, in the style of scikit-learn."""

from skbn import datasets, exceptions, metrics, plot
from skbn._decomposition.class_conditional_ica import ClassConditionalICA
from skbn._decomposition.kernel_fisher import KernelFisherDiscriminant
from skbn._decomposition.kernel_ica import KernelICA
from skbn._estimators.bootstrap import BootstrapStructureEstimator
from skbn._estimators.classifier import BayesianNetworkClassifier
from skbn._estimators.effect import EffectEstimator
from skbn._estimators.fixed import FixedStructureEstimator
from skbn._estimators.genetic import AESLGAStructureEstimator, EKGABNStructureEstimator
from skbn._estimators.hill_climbing import HillClimbStructureEstimator, MMHCStructureEstimator
from skbn._estimators.imputer import BayesianNetworkImputer
from skbn._estimators.k2 import K2StructureEstimator
from skbn._estimators.regressor import BayesianNetworkRegressor
from skbn._estimators.selector import MarkovBlanketSelector
from skbn._estimators.trees import MWSTStructureEstimator, TANStructureEstimator
from skbn._network.network import BayesianNetwork

__version__ = "0.2.0"

__all__ = [
    "AESLGAStructureEstimator",
    "BayesianNetwork",
    "BayesianNetworkClassifier",
    "BayesianNetworkImputer",
    "BayesianNetworkRegressor",
    "BootstrapStructureEstimator",
    "ClassConditionalICA",
    "EKGABNStructureEstimator",
    "EffectEstimator",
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
