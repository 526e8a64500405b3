"""`slices`: from predictions and features to the slices that fail."""
