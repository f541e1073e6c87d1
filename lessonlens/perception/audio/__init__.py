"""From sound to who said what, and when."""
