"""Loss curves, and sums of losses."""
