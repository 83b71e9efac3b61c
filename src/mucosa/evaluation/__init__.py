"""Every metric, from one confusion-matrix core."""
