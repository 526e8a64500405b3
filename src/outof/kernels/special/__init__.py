"""Elementary and special functions that the kernels share."""
