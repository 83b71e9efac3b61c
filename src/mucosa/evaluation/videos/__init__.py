"""Evaluating findings against the times at which each polyp is in view."""
