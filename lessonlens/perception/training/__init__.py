"""Trains the speech-act detector."""
