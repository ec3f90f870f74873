"""Fit a network to windows of load."""
