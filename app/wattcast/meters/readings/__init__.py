"""A table's columns and rows -> one meter's readings."""
