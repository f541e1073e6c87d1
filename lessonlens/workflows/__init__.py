"""Import, ask and batch: the public Python API."""
