"""One group's rate: priors, intervals and their coverage."""
