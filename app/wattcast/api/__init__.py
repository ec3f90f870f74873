"""The HTTP service: parse, call, reply."""
