from outof.distributions.beta import Gaussian as Gaussian
