"""One function for each command: each joins the layers below and writes an output folder."""
