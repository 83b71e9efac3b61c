"""Generated clips and studies whose truth is known."""
