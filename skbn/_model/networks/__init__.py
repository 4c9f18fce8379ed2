"""Networks: their distributions, inference and files."""
