"""`compare`: from experiments' rows to lifts and verdicts."""
