"""Where the endoscope's picture lies in a frame, and what it shows."""
