"""From pictures to seats, postures and the text on a board."""
