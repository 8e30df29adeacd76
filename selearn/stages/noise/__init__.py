"""Noise models for labels and cells."""
