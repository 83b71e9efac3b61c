"""The reports of `score`."""
