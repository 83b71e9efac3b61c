"""Regions linked across frames into findings."""
