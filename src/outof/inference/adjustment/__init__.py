"""Allowing for case mix: a risk model, and direct and indirect standardisation."""
