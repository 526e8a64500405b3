"""Charts as Vega-Lite's plain dictionaries, made from arrays."""
