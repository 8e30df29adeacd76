"""Moved to models/explaining.py."""

from selearn.models.explaining import Explainer

__all__ = ["Explainer"]
