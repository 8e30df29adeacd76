"""Configs, plans, trials, the parallel runner and the result store."""
