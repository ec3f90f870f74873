"""Readings of power, energy or a counter -> clock hours."""
