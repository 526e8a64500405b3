"""Sample sizes."""
