"""Turn "k out of n" into a rate with honest uncertainty, for one group or ten million."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from outof import plot as plot
    from outof import polars as polars
    from outof import sklearn as sklearn
    from outof.analyses.analysis import Analysis as Analysis
    from outof.analyses.analysis import about as about
    from outof.analyses.compare.table import compare as compare
    from outof.analyses.leaderboard.table import leaderboard as leaderboard
    from outof.analyses.losses.table import losses as losses
    from outof.analyses.metrics.table import metrics as metrics
    from outof.analyses.monitor.table import monitor as monitor
    from outof.analyses.rates.table import rates as rates
    from outof.analyses.shares.table import shares as shares
    from outof.analyses.slices.table import slices as slices
    from outof.data.read.reading import read as read
    from outof.distributions.beta import Beta as Beta
    from outof.distributions.beta import BetaBinomial as BetaBinomial
    from outof.distributions.beta import Gaussian as Gaussian
    from outof.distributions.beta import RangedBeta as RangedBeta
    from outof.distributions.dirichlet import Dirichlet as Dirichlet
    from outof.distributions.dirichlet import DirichletMultinomial as DirichletMultinomial
    from outof.distributions.gamma import Gamma as Gamma
    from outof.distributions.gamma import GammaPoisson as GammaPoisson
    from outof.distributions.loss import Loss as Loss
    from outof.distributions.loss_sum import LossSum as LossSum
    from outof.distributions.mixture import Mixture as Mixture
    from outof.errors import InputError as InputError
    from outof.inference.empirical_bayes.learning import LearnedPrior as LearnedPrior
    from outof.inference.empirical_bayes.learning import learn_prior as learn_prior
    from outof.inference.experiments.best_arm import expected_loss as expected_loss
    from outof.inference.experiments.best_arm import next_arm as next_arm
    from outof.inference.experiments.best_arm import p_best as p_best
    from outof.inference.experiments.best_arm import p_greater as p_greater
    from outof.inference.experiments.best_arm import traffic_shares as traffic_shares
    from outof.inference.experiments.contrasts import Contrast as Contrast
    from outof.inference.experiments.contrasts import difference as difference
    from outof.inference.experiments.contrasts import lift as lift
    from outof.inference.losses.sums import sum_losses as sum_losses
    from outof.inference.planning.plan import Plan as Plan
    from outof.inference.planning.plan import plan as plan
    from outof.inference.rates.coverage import coverage as coverage
    from outof.inference.rates.intervals import interval as interval
    from outof.inference.rates.priors import posterior as posterior
    from outof.inference.shares.learning import learn_shares as learn_shares
    from outof.inference.shares.smoothing import smooth as smooth
    from outof.notes import Note as Note
    from outof.sql import register as register
    from outof.writing import write as write

# Each name is loaded on first use, so that `import outof` and `outof --help` cost nothing.
_HOMES = {
    "Analysis": "analyses.analysis",
    "Beta": "distributions.beta",
    "BetaBinomial": "distributions.beta",
    "Contrast": "inference.experiments.contrasts",
    "Dirichlet": "distributions.dirichlet",
    "DirichletMultinomial": "distributions.dirichlet",
    "Gamma": "distributions.gamma",
    "GammaPoisson": "distributions.gamma",
    "Gaussian": "distributions.beta",
    "InputError": "errors",
    "LearnedPrior": "inference.empirical_bayes.learning",
    "Loss": "distributions.loss",
    "LossSum": "distributions.loss_sum",
    "Mixture": "distributions.mixture",
    "Note": "notes",
    "Plan": "inference.planning.plan",
    "RangedBeta": "distributions.beta",
    "about": "analyses.analysis",
    "compare": "analyses.compare.table",
    "coverage": "inference.rates.coverage",
    "difference": "inference.experiments.contrasts",
    "expected_loss": "inference.experiments.best_arm",
    "interval": "inference.rates.intervals",
    "learn_prior": "inference.empirical_bayes.learning",
    "learn_shares": "inference.shares.learning",
    "lift": "inference.experiments.contrasts",
    "leaderboard": "analyses.leaderboard.table",
    "losses": "analyses.losses.table",
    "metrics": "analyses.metrics.table",
    "monitor": "analyses.monitor.table",
    "next_arm": "inference.experiments.best_arm",
    "p_best": "inference.experiments.best_arm",
    "p_greater": "inference.experiments.best_arm",
    "plan": "inference.planning.plan",
    "posterior": "inference.rates.priors",
    "rates": "analyses.rates.table",
    "read": "data.read.reading",
    "register": "sql",
    "shares": "analyses.shares.table",
    "slices": "analyses.slices.table",
    "sum_losses": "inference.losses.sums",
    "smooth": "inference.shares.smoothing",
    "traffic_shares": "inference.experiments.best_arm",
    "write": "writing",
}
# These need extras, so `from outof import *` must not load them.
_SUBMODULES = ("plot", "polars", "sklearn")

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
