"""Arguments in, text out. The only layer that prints."""
