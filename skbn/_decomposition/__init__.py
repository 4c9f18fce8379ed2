"""Kernel features for naive Bayes: whitening, ICA, and their supervised relatives."""
