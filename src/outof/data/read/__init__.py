"""Files and databases as tables."""
