"""
See which edges are firm
========================

The bootstrap learns a graph from each of 30 resamples. An edge is as wide as the share of the
graphs that have it, and a column of noise gets none.
"""

import numpy as np
from matplotlib import pyplot

from skbn import BootstrapStructureEstimator, datasets
from skbn.plot import NetworkDisplay

frame, _ = datasets.sample_network("asia", 2000, random_state=0)
frame["coin"] = np.random.default_rng(0).integers(2, size=len(frame))
bootstrap = BootstrapStructureEstimator(n_resamples=30, random_state=0).fit(frame)
print(bootstrap.edge_strength_)
NetworkDisplay.from_estimator(bootstrap)
pyplot.show()
