"""Rymon's SE-tree and its searches."""
