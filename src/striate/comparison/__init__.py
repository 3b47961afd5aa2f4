"""`striate.compare`: two groups of rows, how their figure differs, where, and why."""
