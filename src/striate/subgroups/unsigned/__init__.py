"""The best conditions for any measure, found by scoring many sets of rows in few calls."""
