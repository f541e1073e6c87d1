"""Opening recordings, and what is common to their sound and their picture."""
