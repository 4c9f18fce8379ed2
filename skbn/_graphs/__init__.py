"""Graphs, and what the user knows about them."""
