"""Scoring and reporting a model that outlines lesions."""
