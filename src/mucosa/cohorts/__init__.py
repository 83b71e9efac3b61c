"""Many sources at once, for either task."""
