"""Runs a kernel through NumPy, or compiles it into vector instructions."""
