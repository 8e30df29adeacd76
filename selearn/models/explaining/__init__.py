"""Why a model gave a row its class, for `explain`, `predict --explain` and the list of suspect labels."""

from selearn.models.explaining.explainer import Explainer, explanation_frame
from selearn.models.explaining.reasons import fallback_of

__all__ = ["Explainer", "explanation_frame", "fallback_of"]
