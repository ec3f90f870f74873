"""The cells that tell the time -> UTC."""
