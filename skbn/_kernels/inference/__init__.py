"""Probabilities, samples and expected counts under a packed network."""
