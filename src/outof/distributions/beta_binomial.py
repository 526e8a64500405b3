from outof.distributions.beta import BetaBinomial as BetaBinomial
