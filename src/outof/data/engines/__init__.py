"""Tables that stay in their engine, which groups their rows."""
