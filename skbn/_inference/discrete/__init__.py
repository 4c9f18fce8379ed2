"""Probabilities under a packed network: exact where that is affordable, and else approximate."""
