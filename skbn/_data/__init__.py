"""Rows as arrays, and what describes them. Nothing here or below imports pandas."""
