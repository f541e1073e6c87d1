"""Many questions at once: a file of requests, or a codebook asked of each lesson."""
