"""Watching rates for changes, period by period."""
