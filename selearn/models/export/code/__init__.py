"""Models as SQL and Python. A model first becomes formulas, which each language then only has to spell."""
