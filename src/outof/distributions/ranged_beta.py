from outof.distributions.beta import RangedBeta as RangedBeta
