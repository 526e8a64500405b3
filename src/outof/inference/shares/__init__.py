"""Shares of several categories, and ratings."""
