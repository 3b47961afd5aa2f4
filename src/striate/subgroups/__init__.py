"""The search for subgroups, their ranking, and their significance."""
