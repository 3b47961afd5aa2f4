"""FLEXI and the other ways to cut a column, all from its histogram."""
