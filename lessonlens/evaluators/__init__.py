"""Measures accuracy, calibration and speed."""
