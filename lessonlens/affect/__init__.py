"""A learner's state from their words, and the teaching suggestion that follows from it."""
