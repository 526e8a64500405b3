"""The beta-binomial's mass, tails and likelihood."""
