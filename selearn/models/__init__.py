"""What was grown: trees, rule sets and ensembles, and how they predict, print and are saved."""
