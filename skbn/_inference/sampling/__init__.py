"""Summing over one unobserved variable and drawing several, for any kinds of node."""
