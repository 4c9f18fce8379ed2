"""From a plan and a table to a network: one search, or many for missing values and resamples."""
