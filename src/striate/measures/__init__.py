"""A target becomes a few statistics for each row, and sums of those become a score."""
