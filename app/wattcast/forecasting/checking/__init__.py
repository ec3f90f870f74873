"""Find what was unusual in a site's latest days. `check.py` puts the parts together."""
