"""Nodes that are smooth regressions on their parents, of whatever type."""
