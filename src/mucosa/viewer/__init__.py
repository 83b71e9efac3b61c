"""The browser app: live view and review."""
