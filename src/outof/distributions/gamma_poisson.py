from outof.distributions.gamma import GammaPoisson as GammaPoisson
