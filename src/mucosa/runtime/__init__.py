"""Model folders and inference, without torch."""
