"""A run's figures."""
