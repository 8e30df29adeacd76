"""The search for a scorecard: a few rules with whole points that imitate the full self-tuning model."""
