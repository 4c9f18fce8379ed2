"""Criteria and tests of independence: what the data says about a family."""
