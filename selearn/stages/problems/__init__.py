"""Where a trial's rows come from: generated targets, and real tables."""
