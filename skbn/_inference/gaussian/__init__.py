"""Networks that have Gaussian nodes, and perhaps discrete ones above them."""
