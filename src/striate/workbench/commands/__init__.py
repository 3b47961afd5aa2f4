"""The requests that change the analysis. Each is a checked message that makes a new state from the old."""
