"""Training and export of wattcast models. Needs the `train` extra."""
