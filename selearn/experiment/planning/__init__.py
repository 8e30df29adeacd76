"""From a config to its distinct trials."""
