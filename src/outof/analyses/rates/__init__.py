"""`rates`, and the steps from rows to estimates that `compare` takes too."""
