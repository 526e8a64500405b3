"""From files, databases and dataframes to sums per group, and from results to files."""
