"""Replaced by the package of the same name."""
