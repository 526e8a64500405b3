"""A model of each case's risk, fitted beside the groups' own effects, and what it expects of each group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.inference.adjustment.design import Design
from outof.inference.adjustment.regression import (
    LEVEL_DEVIATION,
    SLOPE_DEVIATION,
    Fit,
    Outcomes,
    fit,
    informative,
    score_tests,
)
from outof.inference.adjustment.terms import Category, Factor, Number
from outof.inference.grouping import sort_codes
from outof.kernels.special.arithmetic import sums_by
from outof.kernels.special.normal import normal_quantile

# A line bends if a score test has a p-value below this. A needless bend costs little, and a missed one
# accuses the groups whose cases lie at that end.
_BEND_BELOW = 0.05


class Cases(NamedTuple):
    """Rows that each have some cases. `group` numbers theirs from 0 without gaps, and so has `strata`."""

    outcomes: Outcomes
    factors: Sequence[Factor]
    group: Integers
    # Each group's stratum.
    strata: Integers


class Expectation(NamedTuple):
    """Each row's expected rate, and for each group the variance of its expected count as an estimate."""

    rate: FloatArray
    doubt: FloatArray


class Effect(NamedTuple):
    """The log of an odds or rate ratio: of a factor at `value` against `base`.

    These are a category's levels or a number's values, with NaN for a blank. For a straight line they are
    None, and the ratio is for each unit.
    """

    factor: int
    value: float | None
    base: float | None
    estimate: float
    error: float


@dataclass(frozen=True, slots=True, eq=False)
class RiskModel:
    """`terms` has each number's description, or the cases at each level of a category.

    The last element of `intercepts`, `centres` and `weights` is for all the strata together. A stratum's
    centre is the weighted mean of the design's columns, and its weight the variance of its count.
    """

    terms: Sequence[Number | FloatArray]
    bent: Integers
    knots: FloatArray
    exposure: bool
    coefficients: FloatArray
    covariance: FloatArray
    intercepts: FloatArray
    centres: FloatArray
    weights: FloatArray

    def expect(self, cases: Cases) -> Expectation:
        """For cases that it was not fitted to. The stratum -1 has the risk of all together."""
        design, order = _design(self.terms, cases)
        design = design.with_hinges(self.bent, self.knots)
        outcomes = _in_order(cases.outcomes, order)
        rate = outcomes.rate(
            design.times(self.coefficients) + design.each_case(self.intercepts[cases.strata])
        )
        weight = outcomes.variance(rate)
        from_intercept = design.by_group(weight) ** 2 / np.maximum(self.weights[cases.strata], 1e-300)
        return Expectation(_as_given(rate, order), self._doubt(design, weight, cases.strata) + from_intercept)

    def _doubt(self, design: Design, weight: FloatArray, strata: Integers) -> FloatArray:
        """By the delta method: a group's mix of cases, less its stratum's, times the coefficients' errors."""
        doubt = design.by_group(weight)
        for groups, sums in design.group_sums(weight):
            sums -= self.centres[strata[groups]].T * doubt[groups]
            doubt[groups] = np.einsum("pg,pg->g", self.covariance @ sums, sums)
        return np.maximum(doubt, 0)

    def seen(self, factors: Sequence[Factor]) -> Iterator[Mask]:
        """For each factor, which cases have a level, or a blank, of a kind that it was fitted to."""
        for term, factor in zip(self.terms, factors, strict=True):
            if isinstance(factor, Category):
                yield np.asarray(term)[factor.codes] > 0
            else:
                yield ~np.isnan(factor) | (isinstance(term, Number) and term.has_blanks)

    @property
    def curved(self) -> Mask:
        """For each factor, whether it is a number whose line bends."""
        is_number = np.array([isinstance(term, Number) for term in self.terms])
        return is_number & np.isin(np.cumsum(is_number) - 1, self.bent)

    @property
    def undetermined(self) -> Mask:
        """For each factor, whether the data left one of its effects about as doubtful as the prior had it."""
        vague = np.zeros(len(self.terms), bool)
        for factor, value, _, _, error in self.effects():
            term = self.terms[factor]
            if isinstance(term, Number):
                vague[factor] |= error * (term.deviation if value is None else 1) > SLOPE_DEVIATION / 2
            elif value is not None and term[int(value)] > term.sum() / 10:
                vague[factor] |= error > LEVEL_DEVIATION / 2
        return vague

    def effects(self) -> list[Effect]:
        """Levels are set against the commonest, and points of a curve against the median."""
        found: list[Effect] = []
        numbers = [term for term in self.terms if isinstance(term, Number)]
        first_hinge = len(self.coefficients) - len(self.knots)
        first_number = first_hinge - len(numbers) - sum(term.has_blanks for term in numbers)
        level, number, blank = 0, 0, first_number + len(numbers)

        def add(value: float | None, base: float | None, columns: Sequence[int], by: Sequence[float]) -> None:
            variance = float(by @ self.covariance[np.ix_(columns, columns)] @ by)
            estimate = float(self.coefficients[list(columns)] @ by)
            found.append(Effect(factor, value, base, estimate, max(variance, 0) ** 0.5))

        for factor, term in enumerate(self.terms):  # noqa: B007
            if not isinstance(term, Number):
                base = int(term.argmax())
                for other in np.flatnonzero(term).tolist():
                    if other != base:
                        add(other, base, [level + other, level + base], [1, -1])
                level += len(term)
                continue
            hinges = np.flatnonzero(self.bent == number)
            columns, knots = [first_number + number, *(first_hinge + hinges)], self.knots[hinges]
            if len(hinges):
                for value in term.landmarks[term.landmarks != term.median].tolist():
                    (x,) = term.scaled(np.array([value]))
                    add(value, term.median, columns, [x, *(np.maximum(x - knots, 0) - np.maximum(-knots, 0))])
            elif term.least < term.most:
                add(None, None, columns, [1 / term.deviation])
            if term.has_blanks:
                add(np.nan, term.median, [blank], [1])
            number, blank = number + 1, blank + term.has_blanks
        return found


def fit_risk_model(cases: Cases, *, curves: bool = True) -> tuple[RiskModel, Expectation]:
    """The expected events add up to the observed in each stratum. Without `curves`, lines stay straight."""
    size = cases.outcomes.size
    weights = None if size.min() == size.max() else size
    terms = [
        sums_by(factor.codes, size, factor.levels)
        if isinstance(factor, Category)
        else Number.of(factor, weights)
        for factor in cases.factors
    ]
    design, order = _design(terms, cases)
    outcomes = _in_order(cases.outcomes, order)
    numbers = [term for term in terms if isinstance(term, Number)] if curves else []
    design, (coefficients, covariance, *_) = _with_curves(design, informative(design, outcomes), numbers)

    score, strata = design.times(coefficients), design.each_case(cases.strata)
    intercepts = outcomes.intercepts(score, strata)
    overall = intercepts if len(intercepts) == 1 else outcomes.intercepts(score, np.zeros_like(strata))
    rate = outcomes.rate(score + intercepts[strata])
    del score, strata
    weight = outcomes.variance(rate)
    totals, centres = (
        sums_by(cases.strata, design.by_group(weight)),
        np.zeros((len(intercepts), design.width)),
    )
    for groups, sums in design.group_sums(weight):
        np.add.at(centres, cases.strata[groups], sums.T)
    totals, centres = np.append(totals, totals.sum()), np.vstack([centres, centres.sum(axis=0)])
    centres /= np.maximum(totals, 1e-300)[:, None]
    model = RiskModel(
        terms,
        design.bent,
        design.knots,
        outcomes.exposure,
        coefficients,
        covariance,
        np.append(intercepts, overall),
        centres,
        totals,
    )
    return model, Expectation(_as_given(rate, order), model._doubt(design, weight, cases.strata))


def _with_curves(design: Design, outcomes: Outcomes, numbers: Sequence[Number]) -> tuple[Design, Fit]:
    """Fit straight lines, and then give each number more knots for as long as its last ones were needed."""
    found, turn = fit(design, outcomes), 0
    live = list(range(len(numbers)))
    while live := [number for number in live if turn < len(numbers[number].knots)]:
        knots = [numbers[number].knots[turn] for number in live]
        bent, added = np.repeat(live, list(map(len, knots))), np.concatenate(knots)
        statistics = score_tests(design.with_hinges(bent, added), outcomes, found)
        live = [at for at, own in zip(live, knots, strict=True) if statistics[at] > _critical(len(own))]
        if live:
            design = design.with_hinges(bent[np.isin(bent, live)], added[np.isin(bent, live)])
            found = fit(design, outcomes, found)
        turn += 1
    return design, found


def _critical(freedom: int) -> float:
    """Wilson and Hilferty's approximation to the chi-squared quantile."""
    spread = 2 / (9 * freedom)
    return freedom * (1 - spread + normal_quantile(_BEND_BELOW) * spread**0.5) ** 3


def _design(terms: Sequence[Number | FloatArray], cases: Cases) -> tuple[Design, Integers | slice]:
    """Without hinges. Also the order in which it has the rows."""
    group, order = cases.group, _order_by(cases.group)
    codes, levels, numbers = [], [], []
    for term, factor in zip(terms, cases.factors, strict=True):
        if isinstance(factor, Category):
            assert not isinstance(term, Number)
            codes.append(factor.codes[order])
            levels.append(len(term))
        else:
            assert isinstance(term, Number)
            numbers.append((term, factor))
    blanks = [values for term, values in numbers if term.has_blanks]
    matrix = np.empty((len(numbers) + len(blanks), len(group)))
    for row, (term, values) in zip(matrix, numbers, strict=False):
        row[:] = term.scaled(values[order])
    for row, values in zip(matrix[len(numbers) :], blanks, strict=True):
        row[:] = np.isnan(values)[order]
    starts = np.append(0, np.cumsum(np.bincount(group)))
    return Design(starts, codes, levels, matrix, np.zeros(0, int), np.zeros(0)), order


def _order_by(group: Integers) -> Integers | slice:
    return slice(None) if (group[1:] >= group[:-1]).all() else sort_codes(group)[0]


def _in_order(outcomes: Outcomes, order: Integers | slice) -> Outcomes:
    return replace(outcomes, events=outcomes.events[order], size=outcomes.size[order])


def _as_given(values: FloatArray, order: Integers | slice) -> FloatArray:
    result = np.empty(len(values))
    result[order] = values
    return result
