"""Self-contained HTML pages and figures, from result objects."""
