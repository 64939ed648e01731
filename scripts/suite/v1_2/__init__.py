"""The topics that need the spec of 1.2."""
