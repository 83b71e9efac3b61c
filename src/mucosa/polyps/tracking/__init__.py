"""The tracker's parts."""
