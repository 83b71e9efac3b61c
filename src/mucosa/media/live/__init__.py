"""Capture cards, network streams, and files played at their own speed."""
