"""Stores lessons."""
