"""`adjust`: from rows and the columns that describe their cases to each group's expected count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from outof.analyses.rates.case_mix import CaseMix, Labels, Traits, as_factors, not_numbers, of_groups
from outof.analyses.rates.case_mix_options import CaseMixOptions
from outof.checks import FloatArray, Integers, Mask
from outof.data.clean.counts import Counts, without_unknown
from outof.data.clean.factors import Labelled, holds_numbers, read_labels, read_measure
from outof.data.rows import Rows
from outof.errors import InputError
from outof.inference.adjustment.diagnostics import diagnose
from outof.inference.adjustment.regression import Outcomes
from outof.inference.adjustment.risk_model import Cases, Expectation, RiskModel, fit_risk_model
from outof.inference.adjustment.terms import Number
from outof.inference.grouping import group_codes
from outof.kernels.special.arithmetic import sums_by
from outof.notes import note
from outof.wording import option, quoted, quoted_list

# The work grows with the square of the levels, so only the commonest so many have an effect of their own.
_MOST_LEVELS = 1000
# Fewer labels than this are never taken for ids.
_FEW_LABELS = 20
# Published risk models seldom pass 0.9. A column that was filled in after the outcome does.
_TOO_GOOD = 0.99
_FIRST_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Mix:
    """The rows that have cases. `group` numbers their groups without gaps, and `present` marks those."""

    traits: Traits
    outcomes: Outcomes
    group: Integers
    present: Mask

    @cached_property
    def by_cell(self) -> Outcomes:
        """The outcomes of each of the traits' cells, which are mostly far fewer than the rows."""
        cell, outcomes = self.traits.cells[0], self.outcomes
        return replace(outcomes, events=sums_by(cell, outcomes.events), size=sums_by(cell, outcomes.size))

    @cached_property
    def stratum_of_cell(self) -> Integers:
        places = {labels: at for at, labels in enumerate(self.traits.strata[1])}
        return np.array([places[each[: len(self.traits.within)]] for each in self.traits.cells[1]])

    @cached_property
    def stratum_of_group(self) -> Integers:
        return of_groups(self.traits.strata[0], self.group)

    def sums(self, values: FloatArray) -> FloatArray:
        """Over each group of the table."""
        return self.each_group(sums_by(self.group, values))

    def each_group(self, values: FloatArray, otherwise: float = 0.0) -> FloatArray:
        result = np.full(len(self.present), otherwise)
        result[self.present] = values
        return result


def read_mix(
    rows: Rows,
    options: CaseMixOptions,
    within: Sequence[str],
    counts: Counts,
    group: Integers,
    *,
    as_labels: bool,
) -> tuple[Counts, Mix]:
    """Also the counts without any rows that had to be left out."""
    model = options.reference if isinstance(options.reference, CaseMix) else None
    if model is not None and (model.exposure == options.size.whole or len(model.within) != len(within)):
        kind = "events per exposure" if model.exposure else "counts out of totals"
        strata = ", ".join(map(quoted, model.within)) or "no column"
        raise InputError(
            f"The model was fitted to {kind}, within {strata}. Give the new rows in the same way."
        )
    columns: list[Labelled | FloatArray] = []
    for at, name in enumerate(options.adjust):
        if model.columns[at] in model.levels if model else as_labels or not holds_numbers(rows, name):
            columns.append(read_labels(rows, name))
            continue
        values, faulty = read_measure(rows, name, options.decimal)
        if (faulty := faulty & (counts.total > 0)).any():
            if options.missing == "error":
                raise InputError(
                    f"{not_numbers(rows, name, faulty)}\nCorrect it or leave it blank, or pass "
                    f"{option('missing', 'skip')} to leave such rows out."
                )
            counts = without_unknown(rows, options, counts, name, faulty)
        columns.append(values)
    has_cases = counts.total > 0
    if not has_cases.any():
        raise InputError(f"{rows.source.name} has no case, so there is nothing to adjust.")
    used = slice(None) if has_cases.all() else has_cases
    present = np.bincount(group[used], minlength=group.max() + 1) > 0
    group = group[used] if present.all() else (np.cumsum(present) - 1)[group[used]]
    events, size = (values[used].astype(float, copy=False) for values in counts[:2])
    traits = Traits(rows, columns, [read_labels(rows, name) for name in within], used)
    return counts, Mix(traits, Outcomes(events, size, not options.size.whole), group, present)


def expected_by_model(rows: Rows, options: CaseMixOptions, counts: Counts) -> tuple[Counts, FloatArray]:
    """As `expected_rows`, by the model that `reference` has become."""
    expected, model = np.zeros(len(counts.total)), options.reference
    if counts.total.any():
        assert isinstance(model, CaseMix)
        counts, mix = read_mix(rows, options, [], counts, np.zeros(len(expected), np.intp), as_labels=False)
        expected[mix.traits.used] = mix.outcomes.size * model.expect(mix.traits, mix.outcomes, mix.group).rate
    return counts, expected


def fit_case_mix(
    mix: Mix, names: Sequence[str], within: Sequence[str], level: float, bands: Integers | None = None
) -> tuple[CaseMix, Expectation]:
    """A regression, or with each cell's band the rate of each band in each stratum."""
    traits, group = mix.traits, mix.group
    risk: RiskModel | dict[Labels, float]
    if bands is None:
        outcomes, stratum, levels = mix.outcomes, traits.strata[0], _levels(mix, names)
        cases = Cases(outcomes, as_factors(names, levels, traits), group, mix.stratum_of_group)
        _refuse_traits_of_groups(mix, names, within)
        risk, expected = fit_risk_model(cases)
        rate = expected.rate
    else:
        outcomes, stratum, levels = mix.by_cell, mix.stratum_of_cell, {name: [] for name in names}
        rate = pooled_rates(outcomes, group_codes(stratum * (bands.max() + 1) + bands)[0])
        cell, labels = traits.cells
        risk = dict(zip(labels, rate.tolist(), strict=True))
        expected = Expectation(rate[cell], np.zeros(len(mix.stratum_of_group)))
    events, size = sums_by(stratum, outcomes.events), sums_by(stratum, outcomes.size)
    overall = dict(zip(traits.strata[1], (events / size).tolist(), strict=True))
    overall[()] = events.sum() / size.sum()
    diagnostics = diagnose(outcomes, rate)
    model = CaseMix(names, within, outcomes.exposure, levels, overall, risk, diagnostics, level)
    if isinstance(risk, RiskModel):
        _note_model(model, risk, mix)
    return model, expected


def pooled_rates(outcomes: Outcomes, band: Integers) -> FloatArray:
    """For each of the outcomes, the rate of its band."""
    return sums_by(band, outcomes.events)[band] / sums_by(band, outcomes.size)[band]


def crossed_bands(mix: Mix, names: Sequence[str]) -> Integers:
    """Each cell's combination of labels, unless those are so fine that groups would only meet themselves."""
    cell, labels = mix.traits.cells
    mixed = np.zeros(len(labels), bool)
    mixed[cell[mix.group != of_groups(mix.group, cell)[cell]]] = True
    size = mix.by_cell.size * (np.bincount(mix.stratum_of_group) > 1)[mix.stratum_of_cell]
    if 2 * size[mixed].sum() < size.sum():
        raise InputError(
            f"{mix.traits.rows.source.name}: most cases have a combination of {quoted_list(names)} that no "
            "other group has, so groups would be compared with themselves. Use fewer columns or wider "
            f"bands, or fit a model with {option('adjust')} alone."
        )
    return mix.traits.bands[0]


def _levels(mix: Mix, names: Sequence[str]) -> dict[str, list[str]]:
    levels = {}
    for name, column in zip(names, mix.traits.columns, strict=True):
        if isinstance(column, Labelled):
            size = sums_by(column.codes[mix.traits.used], mix.outcomes.size, len(column.labels))
            found = int(np.count_nonzero(size))
            cases = mix.traits.rows.source_rows if mix.outcomes.exposure else size.sum()
            if found > max(_FEW_LABELS, cases / 2):
                raise InputError(
                    f"{mix.traits.rows.source.name}: {quoted(name)} has {found:,} labels, so most cases have "
                    f"their own, as ids do. Leave it out of {option('adjust')}."
                )
            commonest = np.sort(np.argsort(-size, kind="stable")[: min(found, _MOST_LEVELS)])
            levels[name] = [column.labels[at] for at in commonest.tolist()]
            if found > _MOST_LEVELS:
                template = "{column:q} has {labels:,} labels. All but the commonest {most:,} count as one."
                note("rare_labels", template, column=name, labels=found, most=_MOST_LEVELS)
    return levels


def _refuse_traits_of_groups(mix: Mix, names: Sequence[str], within: Sequence[str]) -> None:
    """A column that differs between the groups of a stratum, but in none of them."""
    group, stratum = mix.group, mix.traits.strata[0]

    def is_constant(values: NDArray[np.generic], among: Integers) -> bool:
        parts = slice(_FIRST_ROWS), slice(None)
        return all(
            np.array_equal(of_groups(values[part], among[part])[among[part]], values[part], equal_nan=True)
            for part in parts
        )

    for name, column in zip(names, mix.traits.columns, strict=True):
        values = (column.codes if isinstance(column, Labelled) else column)[mix.traits.used]
        if name not in within and is_constant(values, group) and not is_constant(values, stratum):
            raise InputError(
                f"{mix.traits.rows.source.name}: {quoted(name)} is the same for all the cases of each group, "
                f"so its effect cannot be told from the groups' own. Leave it out of {option('adjust')}. To "
                f"compare only groups that are alike in it, name it in {option('within')}."
            )


def _note_model(model: CaseMix, risk: RiskModel, mix: Mix) -> None:
    rows, names = mix.traits.rows, model.columns
    shapes = zip(names, risk.terms, risk.curved, strict=True)
    terms = [
        f"{quoted(name)} ({'a curve' if curved else 'a line'})"
        if isinstance(term, Number)
        else f"{quoted(name)} ({len(model.levels[name]):,} label{'s' * (len(model.levels[name]) > 1)})"
        for name, term, curved in shapes
    ]
    template = "{table}: fitted a risk model to {terms}."
    if not np.isnan(model.discrimination):
        template += " Its c-statistic is {c:.2f}, where 0.5 is no better than chance and 1 is perfect."
    if model.discrimination > _TOO_GOOD and not model.exposure:
        template += " That is nearly perfect. Check that no column was filled in after the outcome was known."
    note("risk_model", template, table=rows.source.name, terms=", ".join(terms), c=model.discrimination)
    for name, column in zip(names, mix.traits.columns, strict=True):
        if isinstance(column, Labelled):
            blank = np.array([not label for label in column.labels])[column.codes[mix.traits.used]]
        else:
            blank = np.isnan(column[mix.traits.used])
        if blank.any():
            template = (
                "{table}: {column:q} is blank in {rows:row|rows}. The model gives those a risk of their own."
            )
            number = rows.how_many(mix.traits.all_rows(blank))
            note("blank_traits", template, table=rows.source.name, column=name, rows=number)
    if vague := [name for name, is_vague in zip(names, risk.undetermined, strict=True) if is_vague]:
        template = (
            "The rows do not settle the separate effect of {columns:q}, as when columns repeat each other or "
            "events are few. The expected counts allow for that, but those odds ratios say little."
        )
        note("undetermined_effects", template, columns=vague)
