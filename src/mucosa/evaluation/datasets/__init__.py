"""Evaluating on a dataset of annotated pictures."""
