"""The table functions on Spark: it pools the rows, and its executors run the code that any table gets."""
