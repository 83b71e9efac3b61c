"""Reviewing a result of `score`."""
