"""Decides whether an answer may be shown."""
