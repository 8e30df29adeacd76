"""Filters, which remove or relabel training rows whose labels look wrong."""
