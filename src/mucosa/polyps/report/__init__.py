"""The reports of `segment`."""
