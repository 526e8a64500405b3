"""A classifier's metrics with limits, from its confusion matrix."""
