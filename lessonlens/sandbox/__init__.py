"""Runs a checked program under limits."""
