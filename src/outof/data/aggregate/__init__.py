"""Sums per group, which can be added together."""
