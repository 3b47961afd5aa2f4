"""Conditions and rules on a table's own values, and their counterparts on its codes."""
