"""The only code that loops over rows. Everything after it sees sums, wherever the rows are."""
