"""Likelihood weighting, which serves any kind of node."""
