"""Why a model gave a row its class, for `explain`, `predict --explain` and the list of suspect labels.

sums.py and votes.py find a model's reasons as terms, and wording.py alone turns those into text and frames.
"""

from selearn.models.explaining.explainer import Explainer, column_reasons, explanation_frame

__all__ = ["Explainer", "column_reasons", "explanation_frame"]
