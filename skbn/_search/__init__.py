"""Searches for graphs, on integer arrays: one algorithm or family of operators a file."""
