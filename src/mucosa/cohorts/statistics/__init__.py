"""Comparing groups of studies, and our figures with a reader's."""
