"""The search for the slices on which a classifier fails."""
