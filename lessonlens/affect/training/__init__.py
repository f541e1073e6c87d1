"""Training the affect encoders and their fusion."""
