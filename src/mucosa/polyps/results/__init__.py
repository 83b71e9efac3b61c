"""What `segment` found, and the folder that holds it."""
