"""The full model of the self-tuning learner: its parts, and how they are blended into weighted rules."""
