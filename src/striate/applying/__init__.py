"""A result applied to new rows: what it says of each, and how its subgroups hold up."""
