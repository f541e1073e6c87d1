"""Measures the affect encoders, their fusion and the gate."""
