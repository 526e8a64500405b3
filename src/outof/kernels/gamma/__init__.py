"""The Gamma and the Dirichlet."""
