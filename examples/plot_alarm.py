"""
Recover a known network
=======================

A thousand rows are drawn from the Alarm network. Each learned edge is marked as right, reversed,
extra or missing.
"""

from matplotlib import pyplot

from skbn import EKGABNStructureEstimator, datasets, metrics
from skbn.plot import NetworkDisplay

frame, truth = datasets.sample_network("alarm", 1000, random_state=0)
learner = EKGABNStructureEstimator(random_state=0).fit(frame)
print(f"CPDAG F1: {metrics.cpdag_f1(truth, learner):.2f}")
NetworkDisplay.from_estimator(learner, reference=truth)
pyplot.show()
