"""Scoring and reporting a model of capsule cleanliness."""
