"""SE-trees whose rules carry fitted weights. docs/self-tuning.md gives the method."""
