"""`monitor`: which groups have changed."""
