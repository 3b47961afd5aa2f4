"""The files that the workbench hands out."""
