"""The benchmark of large archives."""
