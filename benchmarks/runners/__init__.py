"""Scripts that run in a peer's own environment, where Striate is not installed."""
