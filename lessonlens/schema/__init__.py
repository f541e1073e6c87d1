"""Facts, lessons, answers and the vocabulary."""
