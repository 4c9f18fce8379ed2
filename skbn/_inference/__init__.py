"""The engines that answer questions, and that tell EM what to expect of missing values."""
