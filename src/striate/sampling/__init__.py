"""The sampling design: which rows belong together, and what that means for variances, shuffles and splits."""
