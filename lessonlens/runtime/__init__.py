"""What every model needs from the machine: hub files, progress bars and training steps."""
