"""A grid of text, and what its cells and labels hold."""
