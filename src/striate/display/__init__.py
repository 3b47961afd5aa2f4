"""How results are shown and saved. Each result describes itself as a Sheet, which is rendered here."""
