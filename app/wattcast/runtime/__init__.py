"""Model folders, and the runtimes and devices that run them."""
