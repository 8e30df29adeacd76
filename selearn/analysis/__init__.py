"""From trial rows to summaries, comparisons and verdicts."""
