"""Ranking candidate models by CRITIC and expert weights."""
