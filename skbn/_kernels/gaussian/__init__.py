"""Linear Gaussian families: their scores, the search over their orders, and conditioning."""
