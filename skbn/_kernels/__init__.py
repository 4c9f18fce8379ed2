"""Compiled loops on integer arrays. No other package imports numba."""
