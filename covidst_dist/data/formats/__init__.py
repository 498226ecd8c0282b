"""The formats that a table may come in."""
