"""Decision trees, C4.5, bagging and random forests."""
