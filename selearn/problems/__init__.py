"""Target functions, data sets, splits and noise."""
