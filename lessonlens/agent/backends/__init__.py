"""The language models that can write programs."""
