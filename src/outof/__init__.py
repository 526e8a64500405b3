"""Turn "k out of n" into a rate with honest uncertainty, for one group or ten million."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from outof.checks import InputError as InputError
    from outof.checks import Note as Note
    from outof.distributions.beta import Beta as Beta
    from outof.distributions.beta_binomial import BetaBinomial as BetaBinomial
    from outof.distributions.dirichlet import Dirichlet as Dirichlet
    from outof.distributions.dirichlet_multinomial import DirichletMultinomial as DirichletMultinomial
    from outof.distributions.gamma import Gamma as Gamma
    from outof.distributions.gamma_poisson import GammaPoisson as GammaPoisson
    from outof.distributions.gaussian import Gaussian as Gaussian
    from outof.distributions.loss import Loss as Loss
    from outof.distributions.loss_sum import LossSum as LossSum
    from outof.distributions.mixture import Mixture as Mixture
    from outof.distributions.ranged_beta import RangedBeta as RangedBeta
    from outof.files.reading import read as read
    from outof.files.writing import write as write
    from outof.inference.comparisons import expected_loss as expected_loss
    from outof.inference.comparisons import next_arm as next_arm
    from outof.inference.comparisons import p_best as p_best
    from outof.inference.comparisons import p_greater as p_greater
    from outof.inference.comparisons import traffic_shares as traffic_shares
    from outof.inference.coverages import coverage as coverage
    from outof.inference.differences import Contrast as Contrast
    from outof.inference.differences import difference as difference
    from outof.inference.differences import lift as lift
    from outof.inference.intervals import interval as interval
    from outof.inference.learning import LearnedPrior as LearnedPrior
    from outof.inference.learning import learn_prior as learn_prior
    from outof.inference.loss_sums import sum_losses as sum_losses
    from outof.inference.planning import Plan as Plan
    from outof.inference.planning import plan as plan
    from outof.inference.priors import posterior as posterior
    from outof.inference.share_learning import learn_shares as learn_shares
    from outof.inference.smoothing import smooth as smooth
    from outof.tables.compare.table import compare as compare
    from outof.tables.losses.table import losses as losses
    from outof.tables.rates.table import rates as rates
    from outof.tables.shares.table import shares as shares
    from outof.tables.slices.table import slices as slices

# Each name is loaded on first use, so that `import outof` and `outof --help` cost nothing.
_HOMES = {
    "Beta": "distributions.beta",
    "BetaBinomial": "distributions.beta_binomial",
    "Contrast": "inference.differences",
    "Dirichlet": "distributions.dirichlet",
    "DirichletMultinomial": "distributions.dirichlet_multinomial",
    "Gamma": "distributions.gamma",
    "GammaPoisson": "distributions.gamma_poisson",
    "Gaussian": "distributions.gaussian",
    "InputError": "checks",
    "LearnedPrior": "inference.learning",
    "Loss": "distributions.loss",
    "LossSum": "distributions.loss_sum",
    "Mixture": "distributions.mixture",
    "Note": "checks",
    "Plan": "inference.planning",
    "RangedBeta": "distributions.ranged_beta",
    "compare": "tables.compare.table",
    "coverage": "inference.coverages",
    "difference": "inference.differences",
    "expected_loss": "inference.comparisons",
    "interval": "inference.intervals",
    "learn_prior": "inference.learning",
    "learn_shares": "inference.share_learning",
    "lift": "inference.differences",
    "losses": "tables.losses.table",
    "next_arm": "inference.comparisons",
    "p_best": "inference.comparisons",
    "p_greater": "inference.comparisons",
    "plan": "inference.planning",
    "posterior": "inference.priors",
    "rates": "tables.rates.table",
    "read": "files.reading",
    "shares": "tables.shares.table",
    "slices": "tables.slices.table",
    "sum_losses": "inference.loss_sums",
    "smooth": "inference.smoothing",
    "traffic_shares": "inference.comparisons",
    "write": "files.writing",
}
# These need extras, so `from outof import *` must not load them.
_SUBMODULES = ("plot", "sklearn")

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return import_module(f"outof.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'outof' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"outof.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
