"""Models as text and drawings."""
