"""The calls for Python and their results, which `wattcast` exports."""
