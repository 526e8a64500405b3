"""Comparing the arms of an experiment."""
