"""Integrals that compare several Betas."""
