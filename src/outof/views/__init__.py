"""A summary on the terminal and as a page. Nothing here knows an analysis by name."""
