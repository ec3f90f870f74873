"""The page at `/`, and the files that it and `/docs` need."""
