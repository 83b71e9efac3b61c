"""Reviewing results."""
