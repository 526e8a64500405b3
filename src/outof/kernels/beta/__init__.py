"""The Beta's density, tails, quantiles and draws."""
