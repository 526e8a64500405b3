"""The table functions, a folder each, and the pipeline that runs them."""
