"""Counting families, and turning the counts into scores."""
