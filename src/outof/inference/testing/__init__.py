"""Exact tests, and the control of false discoveries among many."""
