"""Quinlan's C4.5, release 8, known from Weka as J48."""
