"""Affect-aware suggestions, for a file of messages or a learning platform."""
