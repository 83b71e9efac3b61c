"""Recipes, networks, the training loop and export. The only layer that imports torch."""
