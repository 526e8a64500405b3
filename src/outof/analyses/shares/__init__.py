"""`shares`: from a long or wide table to shares or ratings."""
