"""The visualization scale of a capsule study."""
