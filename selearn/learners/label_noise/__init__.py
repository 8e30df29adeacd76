"""Wrong labels: estimating the matrix of true against recorded classes, and which rows are wrong."""
