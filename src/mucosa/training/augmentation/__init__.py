"""Making many examples of one picture."""
