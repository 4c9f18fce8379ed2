"""Doubly robust estimates of one effect, from additive nodes."""
