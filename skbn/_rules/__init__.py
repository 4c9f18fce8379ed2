"""What all the training rows obey, and keeping sampled and imputed values to it."""
