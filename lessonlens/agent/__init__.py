"""Has a language model write, and repair, a program."""
