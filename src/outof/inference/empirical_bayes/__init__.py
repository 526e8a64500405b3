"""Priors learned from many groups (empirical Bayes), and ranks."""
