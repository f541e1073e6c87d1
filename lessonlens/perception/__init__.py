"""Turns files into facts."""
