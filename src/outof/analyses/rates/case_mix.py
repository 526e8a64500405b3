"""`CaseMix`: what was learned of how a case's own traits bear on its risk, under the table's names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outof.checks import FloatArray, Integers, Mask, tail_of
from outof.data.clean.factors import Labelled, crossed, read_labels, read_measure
from outof.data.names import find_column
from outof.data.rows import Rows
from outof.data.sources import as_source
from outof.errors import InputError
from outof.inference.adjustment.design import Element
from outof.inference.adjustment.diagnostics import Diagnostics
from outof.inference.adjustment.regression import Outcomes
from outof.inference.adjustment.risk_model import Cases, Effect, Expectation, RiskModel
from outof.inference.adjustment.terms import Category, Factor
from outof.kernels.special.normal import normal_quantile
from outof.notes import note
from outof.wording import option, quoted

Labels = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Traits:
    """Rows' values in the columns that describe them and that name their strata, and which have any cases."""

    rows: Rows
    columns: Sequence[Labelled | FloatArray]
    within: Sequence[Labelled]
    used: Mask | slice

    @cached_property
    def cells(self) -> tuple[Integers, list[Labels]]:
        """The used rows' combinations of a stratum and labels."""
        labelled = [column for column in self.columns if isinstance(column, Labelled)]
        return self._crossed([*self.within, *labelled])

    @cached_property
    def strata(self) -> tuple[Integers, list[Labels]]:
        return self._crossed(self.within)

    @cached_property
    def bands(self) -> tuple[Integers, list[Labels]]:
        """The cells' combinations of labels, whatever their stratum."""
        places: dict[Labels, int] = {}
        codes = [places.setdefault(each[len(self.within) :], len(places)) for each in self.cells[1]]
        return np.array(codes), list(places)

    def _crossed(self, columns: Sequence[Labelled]) -> tuple[Integers, list[Labels]]:
        rows = len(self.rows.frame) if isinstance(self.used, slice) else int(np.count_nonzero(self.used))
        return crossed([column._replace(codes=column.codes[self.used]) for column in columns], rows)

    def all_rows(self, chosen: Mask) -> Mask:
        """From a choice among the used rows."""
        result = np.zeros(len(self.rows.frame), bool)
        result[self.used] = chosen
        return result


@dataclass(frozen=True, eq=False)
class CaseMix:
    """The model behind the expected counts. Pass it as `adjust=` to judge later rows by it.

    Attributes:
        columns: Those that describe the cases.
        within: Those whose strata each have their own level of risk.
    """

    columns: Sequence[str]
    within: Sequence[str]
    exposure: bool = field(repr=False)
    # The levels of each column that holds labels. Where rare ones were pooled, those have no entry.
    levels: Mapping[str, Sequence[str]] = field(repr=False)
    # The overall rate of each stratum, and last that of all together, under the empty tuple.
    overall: Mapping[Labels, float] = field(repr=False)
    # A regression, or the rate in each combination of a stratum and labels.
    risk: RiskModel | Mapping[Labels, float] = field(repr=False)
    diagnostics: Diagnostics = field(repr=False)
    level: float = field(repr=False)

    @property
    def discrimination(self) -> float:
        """The c-statistic: how often a case with the event was given a higher risk than one without."""
        return self.diagnostics.discrimination

    @property
    def fingerprint(self) -> str:
        """Enough to tell that a later run has another model, whatever the rounding on its machine."""
        return f"{self.discrimination:.4f} {self.diagnostics.expected[-1]:.4g} {self.overall[()]:.6g}"

    @cached_property
    def calibration(self) -> pa.Table:
        """In up to ten bands of rising risk: the `total` or `exposure`, the `count`, and the `expected`."""
        _, size, count, expected = self.diagnostics
        return pa.table(
            {"exposure" if self.exposure else "total": size, "count": count, "expected": expected}
        )

    @cached_property
    def odds_ratios(self) -> pa.Table:
        """For each `column` and `comparison`: the `ratio` of odds, or of rates, with `lower` and `upper`."""
        effects = self.risk.effects() if isinstance(self.risk, RiskModel) else []
        estimate, error = np.array([effect[3:] for effect in effects]).reshape(-1, 2).T
        reach = normal_quantile(tail_of(self.level, "both")) * error
        texts = {
            "column": [self.columns[effect.factor] for effect in effects],
            "comparison": list(map(self._comparison, effects)),
        }
        logs = {"ratio": estimate, "lower": estimate - reach, "upper": estimate + reach}
        return pa.table(
            {name: pa.array(values, pa.string()) for name, values in texts.items()}
            | {name: np.exp(np.minimum(values, 700)) for name, values in logs.items()}
        )

    def _comparison(self, effect: Effect) -> str:
        if effect.value is None or effect.base is None:
            return "per unit"
        values = effect.value, effect.base
        if (levels := self.levels.get(self.columns[effect.factor])) is None:
            return " against ".join("(blank)" if np.isnan(value) else f"{value:,.6g}" for value in values)
        return " against ".join([*levels, "(others)"][int(value)] or "(blank)" for value in values)

    def predict(self, table: object) -> FloatArray:
        """Each row's risk, or its events per unit of exposure, in a group that does as the others do."""
        source = as_source(table, "The table").with_index()
        names = {name: find_column(name, source.names, source.name) for name in (*self.columns, *self.within)}
        rows = Rows(source, source.collect(list(dict.fromkeys(names.values()))), [])
        columns: list[Labelled | FloatArray] = []
        for name in self.columns:
            if name in self.levels:
                columns.append(read_labels(rows, names[name]))
                continue
            values, faulty = read_measure(rows, names[name], None)
            if faulty.any():
                raise InputError(f"{not_numbers(rows, names[name], faulty)}\nCorrect it, or leave it blank.")
            columns.append(values)
        if not len(rows.frame):
            return np.zeros(0)
        traits = Traits(rows, columns, [read_labels(rows, names[name]) for name in self.within], slice(None))
        ones = np.ones(len(rows.frame))
        return self.expect(traits, Outcomes(ones, ones, self.exposure), traits.strata[0]).rate

    def expect(self, traits: Traits, outcomes: Outcomes, group: Integers) -> Expectation:
        """For the used rows, which it was not fitted to. No group spans two strata."""
        if not isinstance(self.risk, RiskModel):
            cell, labels = traits.cells
            rate = np.array([self.risk.get(each, np.nan) for each in labels])[cell]
            self._refuse_unknown(traits, np.isnan(rate), [*self.within, *self.columns])
            return Expectation(rate, np.zeros(group.max() + 1))
        stratum, labels = traits.strata
        known = {each: at for at, each in enumerate(self.overall)}
        stratum = np.array([known.get(each, -1) for each in labels])[stratum]
        self._refuse_unknown(traits, stratum < 0, self.within)
        factors = as_factors(self.columns, self.levels, traits)
        for name, factor, seen in zip(self.columns, factors, self.risk.seen(factors), strict=True):
            if number := traits.rows.how_many(traits.all_rows(~seen)):
                template = (
                    "{table}: {rows:row has|rows have} {what} in {column:q} that the model has not met, and "
                    "counted as middling in that."
                )
                what = "a label" if isinstance(factor, Category) else "a blank"
                note(
                    "new_labels", template, table=traits.rows.source.name, rows=number, what=what, column=name
                )
        return self.risk.expect(Cases(outcomes, factors, group, of_groups(stratum, group)))

    def _refuse_unknown(self, traits: Traits, unknown: Mask, names: Sequence[str]) -> None:
        if unknown.any():
            rows = traits.rows
            own = Rows(rows.source, rows.frame, [find_column(name, rows.frame.columns, "") for name in names])
            report = rows.report(traits.all_rows(unknown), own.labels)
            raise InputError(
                f"{report}\nThe reference has no such case, so nothing can be expected of these. Leave them "
                f"out with {option('drop')}, or adjust for fewer columns."
            )


def as_factors(names: Sequence[str], levels: Mapping[str, Sequence[str]], traits: Traits) -> list[Factor]:
    """The used rows' values. Labels that are not among the levels share one more."""
    factors: list[Factor] = []
    for name, column in zip(names, traits.columns, strict=True):
        if isinstance(column, Labelled):
            places = {label: at for at, label in enumerate(levels[name])}
            codes = np.array([places.get(label, len(places)) for label in column.labels], np.int32)
            factors.append(Category(codes[column.codes[traits.used]], len(places) + 1))
        else:
            factors.append(column[traits.used])
    return factors


def of_groups(values: NDArray[Element], group: Integers) -> NDArray[Element]:
    """From a value for each row that is the same throughout its group."""
    result = np.zeros(group.max() + 1, values.dtype)
    result[group] = values
    return result


def not_numbers(rows: Rows, name: str, faulty: Mask) -> str:
    return rows.report(faulty, lambda row: f"{quoted(name)} is {rows.cell(name, row)}, among numbers")
