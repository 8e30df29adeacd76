"""The replaceable stages of a trial: problem, split, noise, filter and metrics."""
