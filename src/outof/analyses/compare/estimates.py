"""Each arm's rate on its experiment's common scale, and the beliefs that the integrals will compare."""

import numpy as np

from outof.analyses.compare.evidence import Evidence
from outof.analyses.compare.experiments import Experiments
from outof.analyses.compare.options import CompareOptions, lifts_text
from outof.analyses.rates.group_counts import spread
from outof.checks import FloatArray, Mask
from outof.errors import InputError
from outof.inference.experiments.lift_prior import learn_lifts, shrink
from outof.inference.experiments.pairs import Pairs
from outof.inference.experiments.units import ratio
from outof.inference.rates.priors import NO_POSTERIOR_ADVICE
from outof.kernels.special.arithmetic import sums_by
from outof.notes import note
from outof.wording import counted, option

# Kerman's neutral prior. Its posterior's median is the observed rate, so a small arm gains nothing by it.
NEUTRAL = 1 / 3
# The shapes of each arm's belief among all the arms; and of its own and its control's, in their comparison.
AMONG, OWN, RIVAL = (("alpha" + mark, "beta" + mark) for mark in ("_among", "_own", "_rival"))
# With fewer, the weights of ten scales would be mostly those that the fit starts from.
_FEWEST_TO_LEARN = 20


def estimates(evidence: Evidence, experiments: Experiments, options: CompareOptions) -> dict[str, FloatArray]:
    """The columns that need no integral. A shape is NaN where its belief is not to be used."""
    (count, cases, _), pairs = experiments.groups.counts, evidence.pairs.for_limits(options.level)
    observed, is_stated = ratio(count, cases, np.nan), options.of_arms().prior is not None
    rate, size = _on_common_scale(evidence, pairs, observed)
    events = np.where((size == cases) & (rate == observed), count, np.nan_to_num(rate) * size)
    columns = {"observed": observed} | _own(experiments, events, size, options)
    usable = ~np.isnan(columns["mean"]) if is_stated else _has_enough(experiments)
    paired = evidence.compared & usable & usable[evidence.controls]
    pairs = pairs.of(paired[evidence.compared])
    alpha, beta = _shapes(pairs.count, pairs.size, options)
    rates = (alpha / (alpha + beta) if pairs.whole else alpha / beta) if is_stated else pairs.rates
    found = {"difference": rates[0] - rates[1], "lift": ratio(rates[0], rates[1], np.nan) - 1}
    if options.learns or options.kept_lifts:
        found, rate, precise = _shrunk(evidence, pairs, paired, events, size, options)
        columns |= _own(experiments, np.nan_to_num(rate) * size, size, options)
        events, size = np.nan_to_num(rate) * precise, precise
    else:
        found |= dict(zip((*OWN, *RIVAL), (alpha[0], beta[0], alpha[1], beta[1]), strict=True))
    # An arm that could not be set against its control cannot be set against the others.
    usable &= paired | (evidence.controls == np.arange(len(paired))) | (evidence.controls < 0)
    among = (np.where(usable, shape, np.nan) for shape in _shapes(events, size, options))
    columns |= dict(zip(AMONG, among, strict=True))
    return columns | {name: spread(values, paired) for name, values in found.items()}


def _on_common_scale(evidence: Evidence, pairs: Pairs, observed: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each arm's rate and effective size. A control's are those of its largest comparison."""
    arms, rate, size = np.flatnonzero(evidence.compared), observed.copy(), evidence.size.copy()
    controls, order = evidence.controls[arms], np.argsort(pairs.size[1])
    size[arms], size[controls[order]] = pairs.size[0], pairs.size[1, order]
    if evidence.is_stratified:
        own, other = pairs.rates
        rate[controls[order]] = other[order]
        base = rate[controls]
        scaled = np.where(base * other > 0, base * ratio(own, other), base + own - other)
        rate[arms] = np.clip(scaled, 0, 1 if pairs.whole else np.inf)
    return rate, size


def _shapes(count: FloatArray, size: FloatArray, options: CompareOptions) -> tuple[FloatArray, FloatArray]:
    arms = options.of_arms()
    if arms.prior is None:
        return count + NEUTRAL, size - count + NEUTRAL if options.size.whole else size
    prior = arms.estimator().fixed_prior
    alpha, beta = (
        (prior.alpha + count, prior.beta + size - count)
        if options.size.whole
        else prior.exposure_shapes(count, size)
    )
    return np.asarray(alpha), np.asarray(beta)


def _own(
    experiments: Experiments, count: FloatArray, size: FloatArray, options: CompareOptions
) -> dict[str, FloatArray]:
    """Each arm's limits as `rates` gives them, with their posterior's shapes, and its estimate."""
    arms, groups = options.of_arms(), experiments.groups
    estimator, known = arms.estimator(), size > 0
    if arms.prior is not None:
        known = (known | (groups.counts.missing == 0)) & estimator.can_estimate(size)
        if (improper := known & np.logical_not(estimator.has_posterior(count, size))).any():
            raise InputError(f"{groups.report(improper)}\n{NO_POSTERIOR_ADVICE}")
    count, size = count[known], size[known]
    belief = estimator.posterior(count, size)
    mean = count / size if arms.prior is None else belief.mean()
    values = mean, *estimator.limits(count, size, effective=True), belief.alpha, belief.beta
    names = ("mean", "lower", "upper", "alpha", "beta")
    return {name: spread(np.array(each), known) for name, each in zip(names, values, strict=True)}


def _has_enough(experiments: Experiments) -> Mask:
    """The arms whose probabilities would not be the work of a prior that nobody chose."""
    (count, size, _), whole = experiments.groups.counts, experiments.groups.size.whole
    all_size = experiments.sums(size)
    sparse: Mask = size == 0
    for events in (count, size - count) if whole else (count,):
        sparse |= (events == 0) & (size * experiments.sums(events) < all_size)
    experiments.note(
        (np.bincount(experiments.owner, sparse) > 0) & (experiments.sizes > 1),
        "too_few_cases",
        f"an arm has no event{' (or only events)' * whole} and is too small to expect otherwise, so the "
        "comparisons that need it are empty. Wait for more, or state {@prior}.",
    )
    return ~sparse


def _shrunk(
    evidence: Evidence,
    pairs: Pairs,
    paired: Mask,
    events: FloatArray,
    size: FloatArray,
    options: CompareOptions,
) -> tuple[dict[str, FloatArray], FloatArray, FloatArray]:
    """Under a prior on lifts: the comparisons' columns, each arm's rate, and the size it is now worth."""
    lifts = shrink(pairs, options.kept_lifts or _learned(pairs), options.level)
    arms, rate, worth = np.flatnonzero(paired), ratio(events, size, np.nan), size.copy()
    controls = evidence.controls[arms]

    def with_control(values: FloatArray, of_arms: FloatArray) -> FloatArray:
        return values[controls] + sums_by(controls, of_arms, len(size))[controls]

    # With these lifts, this rate for the control leaves the experiment its number of events.
    base = with_control(events, events[arms]) / with_control(size, size[arms] * (1 + lifts.lift))
    rate[controls], rate[arms] = base, base * (1 + lifts.lift)
    worth[arms] /= lifts.kept
    worth[controls] /= sums_by(controls, lifts.kept)[controls] / np.bincount(controls)[controls]
    found = {"lift": lifts.lift, "lift_lower": lifts.lower, "lift_upper": lifts.upper}
    found |= {name.replace("lift", "difference"): base * values for name, values in found.items()}
    found["p_better"] = lifts.above if options.better == "higher" else lifts.below
    return found, np.minimum(rate, 1 if pairs.whole else np.inf), worth


def _learned(pairs: Pairs) -> dict[float, float]:
    if (number := pairs.count.shape[1]) < _FEWEST_TO_LEARN:
        raise InputError(
            f"The table has {counted(number, 'comparison')}, and it takes {_FEWEST_TO_LEARN} to learn how "
            f"large lifts are. Run {option('prior', 'learn')} on an archive of tests, and pass the prior "
            "that it gives."
        )
    prior = learn_lifts(pairs)
    template = (
        "The lifts are shrunk by a prior learned from {comparisons:,} comparisons. For the next test, "
        "pass {kept:option}"
    )
    note(
        "learned_lifts",
        template,
        comparisons=number,
        prior=lifts_text(prior),
        kept=("prior", lifts_text(prior)),
    )
    return prior
