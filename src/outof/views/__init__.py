"""A summary on the terminal and as a page."""
