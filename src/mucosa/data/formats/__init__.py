"""One reader for each annotation format, and the code that finds which of them a folder uses."""
