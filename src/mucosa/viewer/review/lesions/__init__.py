"""Reviewing a result of `segment`, or an examination."""
