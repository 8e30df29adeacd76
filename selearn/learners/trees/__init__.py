"""Decision trees, bagging and random forests."""
