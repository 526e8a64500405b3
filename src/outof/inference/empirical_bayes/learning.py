"""Priors learned from the groups themselves, and the beliefs that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Integers, as_counts, as_events, require_total_or_exposure
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.distributions.mixture import Mixture
from outof.errors import InputError
from outof.inference.empirical_bayes.borrowing import centre_priors, strata_as_counts, with_common_strength
from outof.inference.empirical_bayes.centring import Centring, DistinctGroups, distinct
from outof.inference.empirical_bayes.population import Hyperprior, Population, expit, outlier_evidence
from outof.inference.empirical_bayes.posteriors import Components, components
from outof.inference.empirical_bayes.quadrature import Nodes, SizeGap, integrate, size_gap
from outof.inference.plain_data import from_plain, to_plain
from outof.inference.rates.hidden_counts import Bounds, updated_within
from outof.kernels.compiler.jobs import in_chunks, job_of
from outof.kernels.special.arithmetic import sums_by


class Summary(NamedTuple):
    """What was learned, with one element per stratum."""

    groups: FloatArray
    typical_rate: FloatArray
    strength: FloatArray
    trend: FloatArray
    outlier_share: FloatArray
    trend_error: FloatArray


class Learned(NamedTuple):
    """The groups' beliefs under a learned prior. All but `summary` have an element per group."""

    posterior: Mixture
    prior_mean: FloatArray
    prior_strength: FloatArray
    summary: Summary


class _Model(NamedTuple):
    """The model as learned for each stratum."""

    centring: Centring
    nodes: Nodes
    # Only where size is left out of the estimates, but not of the limits.
    gap: SizeGap | None

    def summary(self) -> Summary:
        nodes, unit = self.nodes, 1.0 if self.centring.dilution is None else self.centring.dilution
        trend, log_strength, share, variance = (
            sums_by(nodes.stratum, nodes.weight * values)
            for values in (*nodes.settings.T[1:], nodes.share, nodes.spread[:, 2])
        )
        if self.gap is not None:
            trend, variance = self.gap.slope, self.gap.variance
        rate, strength = (
            sums_by(nodes.stratum, nodes.weight * expit(nodes.settings[:, 0])),
            np.exp(log_strength),
        )
        return Summary(self.centring.members, rate * unit, strength / unit, trend, share, np.sqrt(variance))

    def beliefs(self, groups: Population, rows: Integers, seen: bool) -> Learned:
        """For the groups at `rows`. `seen` says that the model was learned from these very counts."""
        centring, summary = self.centring, self.summary()
        members = centring.members if seen else None
        if (bounds := groups.bounds) is not None:
            # A hidden group is first given the belief about one without a case. That a group is visible
            # bears on the prior, but given the prior it says nothing that the count does not.
            hidden, totals = bounds.is_hidden, groups.total
            count, total = groups.count * ~hidden, totals * ~hidden
            as_outlier = (
                outlier_evidence(count, total, centring.outlier_shape)
                if groups.outliers
                else groups.as_outlier
            )
            groups = replace(groups, count=count, total=total, as_outlier=as_outlier)
        pieces = {0: Components(np.zeros(0, int), *[np.zeros(0)] * 4)}

        def piece(part: slice) -> None:
            pieces[part.start] = components(
                groups, part, self.nodes, self.gap, members, centring.outlier_shape
            )

        with job_of(max(len(rows), int(np.bincount(self.nodes.stratum) @ np.diff(groups.starts)))):
            in_chunks(piece, len(groups.count))
        ordered = [pieces[start] for start in sorted(pieces)]
        lengths, weights, alpha, beta, prior_mean = map(np.concatenate, zip(*ordered, strict=True))
        parts: Beta | Gamma = Beta._of(alpha, beta)
        if centring.dilution is not None:
            unit = centring.dilution[groups.stratum]
            parts, prior_mean = Gamma._of(alpha, beta / np.repeat(unit, lengths)), prior_mean * unit
        posterior = Mixture(rows, np.append(0, np.cumsum(lengths)), weights, parts)
        if bounds is not None:
            sizes = totals if centring.dilution is None else totals / unit
            posterior = updated_within(posterior, bounds.of(rows), sizes[rows])
        return Learned(posterior, prior_mean[rows], summary.strength[groups.stratum][rows], summary)


def learn(
    count: FloatArray,
    amount: FloatArray,
    *,
    exposure: bool = False,
    strata: Integers | None = None,
    expected: FloatArray | None = None,
    trend: bool | None = None,
    outliers: bool = True,
    borrow: bool = False,
    bounds: Bounds | None = None,
) -> Learned:
    """Learn a prior for each stratum and update it, using each count once.

    `count` and `amount` (totals or exposures) are one-dimensional and checked, and may be fractional.
    `strata` numbers the groups' strata from 0 without gaps. `expected` is each group's expected rate.
    `trend` is as in `learn_prior`. With `borrow` the strata inform each other, and otherwise each is a table
    of its own. With `bounds`, a hidden `count` is the middle of its range.
    """
    offset = None
    if expected is not None:
        # A group without a case has no expected rate, and is given a middling one.
        known = (amount > 0) & np.isfinite(expected)
        rate = np.where(known, expected, np.median(expected[known]) if known.any() else 0.5)
        rate = np.clip(rate, 1e-30, np.inf if exposure else 1 - 1e-12)
        offset = np.log(rate if exposure else rate / (1 - rate))
    pooled = distinct(count, amount, strata, offset, bounds)
    model, groups = _fit(pooled, exposure, trend, outliers, borrow)
    return model.beliefs(groups, pooled.rows, seen=True)


def _fit(
    pooled: DistinctGroups, exposure: bool, trend: bool | None, outliers: bool, borrow: bool = False
) -> tuple[_Model, Population]:
    if not len(pooled.rows):
        raise InputError("There are no groups to learn a prior from.")
    centring = Centring.of(pooled, exposure, trend, outliers)
    # Each distinct group's evidence is needed tens of times.
    with job_of(max(len(pooled.rows), 10 * len(pooled.counts))):
        groups = centring.population(pooled)
        if borrow and np.count_nonzero(centring.members) > 1:
            groups = replace(groups, prior=_borrowed(groups, centring))
        if trend is not None:
            return _Model(centring, integrate(groups), None), groups
        nodes = integrate(replace(groups, size=np.zeros(len(groups.size))))
        return _Model(centring, nodes, size_gap(groups, nodes)), groups


def _borrowed(groups: Population, centring: Centring) -> Hyperprior:
    groups = with_common_strength(replace(groups, size=np.zeros(len(groups.size))))
    count, total = strata_as_counts(groups)
    exposure, unit = centring.dilution is not None, 1.0 if centring.dilution is None else centring.dilution
    trend = False if centring.trend is False else None
    pooled = distinct(count, total / unit, None, centring.offset)
    model, strata = _fit(pooled, exposure, trend, centring.outliers)
    belief = model.beliefs(strata, pooled.rows, seen=True).posterior.matched()
    return centre_priors(groups, count, total, np.asarray(belief.alpha), np.asarray(belief.beta * unit))


@dataclass(frozen=True, slots=True, eq=False)
class LearnedPrior:
    """A prior from `learn_prior`, to pass as `prior=`. It treats the counts that it meets as new.

    Attributes:
        groups: How many groups it was learned from.
        typical_rate: The mean rate of an ordinary group; with `trend=True`, of one of middling size.
        strength: How many cases, or how much exposure, the prior is worth.
        trend: How much the log odds rise when the total grows by a factor of e. Unless the prior
            was learned with `trend=True`, this only widens the limits.
        outlier_share: The share of groups that do not follow the others.
    """

    groups: int
    typical_rate: float
    strength: float
    trend: float
    outlier_share: float
    _model: _Model = field(repr=False)

    def to_dict(self) -> dict[str, object]:
        """The prior as plain data, to keep as JSON or the like. It holds no group's counts."""
        return to_plain(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, object]) -> "LearnedPrior":
        """The prior that `to_dict` gave, which answers to the same last digit."""
        return from_plain(cls, data, lambda prior: prior.meet(np.ones(1), np.full(1, 2.0)).posterior.std())

    def require_kind(self, exposure: bool) -> None:
        """Refuse counts of the other kind than those that it was learned from."""
        if exposure != (self._model.centring.dilution is not None):
            kinds = ("counts out of totals", "events per exposure")
            raise InputError(
                f"The prior was learned from {kinds[not exposure]}, but these are {kinds[exposure]}."
            )

    def meet(self, count: FloatArray, amount: FloatArray, bounds: Bounds | None = None) -> Learned:
        """As `learn` gives, for one-dimensional new counts that are checked already and may be fractional."""
        pooled = distinct(count, amount, bounds=bounds)
        with job_of(len(count)):
            return self._model.beliefs(self._model.centring.population(pooled), pooled.rows, seen=False)


def learned_posterior(
    prior: object, count: ArrayLike, total: ArrayLike | None, exposure: ArrayLike | None, fractional: bool
) -> Mixture:
    """The posterior under `"learn"` or a `LearnedPrior`, for counts of any shape that are not yet checked."""
    if isinstance(prior, LearnedPrior):
        prior.require_kind(total is None)
    k, n = _checked(count, total, exposure, fractional)
    if isinstance(prior, LearnedPrior):
        posterior = prior.meet(k.ravel(), n.ravel()).posterior
    else:
        posterior = learn(k.ravel(), n.ravel(), exposure=total is None).posterior
    return replace(posterior, blends=posterior.blends.reshape(k.shape))


def _checked(
    count: ArrayLike, total: ArrayLike | None, exposure: ArrayLike | None, fractional: bool
) -> tuple[FloatArray, ...]:
    require_total_or_exposure(total, exposure)
    checked = as_events(count, exposure, fractional) if total is None else as_counts(count, total, fractional)
    return np.broadcast_arrays(*checked)


def learn_prior(
    counts: ArrayLike,
    totals: ArrayLike | None = None,
    *,
    exposure: ArrayLike | None = None,
    trend: bool | None = None,
    outliers: bool = True,
    fractional: bool = False,
) -> LearnedPrior:
    """Learn how rates vary from past groups' `counts` out of `totals`, or in `exposure`.

    The result is a prior for new counts. To let the groups of one table inform each other, pass
    `prior="learn"` instead, which uses each count once.

    By default a group's size does not move its estimate, and its limits allow for any trend with size.
    `trend=True` lets the trend set the estimates too, and `trend=False` takes there to be none.
    `outliers=False` takes no group to be of another kind; with `trend=False` that is the textbook model.
    """
    k, n = (values.ravel() for values in _checked(counts, totals, exposure, fractional))
    model, _ = _fit(distinct(k, n), totals is None, trend, outliers)
    groups, *figures = (float(values[0]) for values in model.summary())
    return LearnedPrior(int(groups), figures[0], figures[1], figures[2], figures[3], model)
