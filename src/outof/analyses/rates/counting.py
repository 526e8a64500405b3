"""From rows to groups with their counts: the first half of `rates`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outof.analyses.job import Job
from outof.analyses.rates.group_counts import GroupCounts
from outof.analyses.rates.options import RatesOptions
from outof.checks import FloatArray
from outof.data.aggregate.aggregates import Aggregates
from outof.data.aggregate.results import kept_columns, kept_names, refuse_clashes
from outof.data.clean.counts import count_rows, counts_request, refuse_shared_column
from outof.data.clean.numbers import read_numbers
from outof.data.clean.totals import TotalCheck
from outof.data.clean.untidy import describe_fault, note_set_aside, refuse_ambiguous, refuse_invalid
from outof.data.engines.lazy import Request
from outof.data.frames import select
from outof.data.rows import Rows
from outof.data.sizes import EXPOSURE
from outof.data.sources import Source
from outof.errors import InputError
from outof.wording import option, quoted


class CountingJob(Job[RatesOptions, Aggregates]):
    """`outputs` are the result's own columns."""

    adds_up = True

    def __init__(self, options: RatesOptions, source: Source, outputs: Sequence[str]) -> None:
        super().__init__(options, source)
        self.outputs, compared = outputs, options.compares
        refuse_shared_column(options)
        keys, self.within = options.with_period(*options.by), list(dict.fromkeys(options.within))
        self.by_row = not keys and options.outcome is None and not (options.is_sampled or options.adjust)
        if self.by_row:
            self.kept = kept_names(source.names, list(options.counts.values()), outputs)
            self.strata = [new for new, old in self.kept.items() if old in self.within]
        else:
            self.keys, self.strata = list(dict.fromkeys([*keys, *self.within])), self.within
            self._check_keys()
        self.request = self._request(source)
        if options.outcome is None and not options.allow_totals:
            self.totals = TotalCheck(options, self.within if compared else None)
        # The clusters of all the groups show how alike a cluster's rows are.
        by_stratum = compared or options.finds_unusual
        self.together = (
            [] if options.cluster else self.within if by_stratum else None if self.by_row else self.keys
        )

    def _check_keys(self) -> None:
        if self.within and set(self.keys) <= set(self.within):
            raise InputError(
                f"Each level of {option('within')} would hold one group. Name the groups to compare in "
                f"{option('by')}."
            )
        refuse_clashes(self.name, self.keys, self.outputs)
        if (cluster := self.options.cluster) in self.keys:
            raise InputError(
                f"{quoted(cluster)} names both the groups and the clusters, so each group would be one "
                f"cluster. Give {option('cluster')} a column that divides the groups."
            )

    def _request(self, source: Source) -> Request:
        options = self.options
        request = counts_request(options, self.keys)
        expected = None if options.expected_is_exposure else options.expected
        amounts = [(name, EXPOSURE) for name in (expected, options.weight) if name is not None]
        ahead = [(options.forecast, options.size)] if isinstance(options.forecast, str) else []
        request = replace(request, numbers=[*request.numbers, *ahead, *amounts])
        if self.by_row:
            # The columns keep their order.
            return replace(request, pooling="rows", order=source.names)
        if amounts or options.cluster is not None or options.hidden is not None:
            return replace(
                request, pooling="tallies", others=[] if options.cluster is None else [options.cluster]
            )
        return request

    def aggregate(self, rows: Rows) -> Aggregates:
        options = self.options
        counts = as_given = count_rows(rows, options, continuing=options.previous is not None)
        sums = _forecasts(rows, options, options.forecast) if isinstance(options.forecast, str) else {}
        if options.hidden is not None:
            from outof.analyses.rates.hidden import hidden_amounts, hidden_sums

            most = hidden_amounts(rows, options, counts)
            # The unit of `expected` is checked against the likely counts.
            counts = counts._replace(count=counts.count + np.nan_to_num(most) / 2)
        if options.expected is not None:
            from outof.analyses.rates.expected import expected_rows

            counts, sums["expected"] = expected_rows(rows, options, options.expected, counts)
        if options.hidden is not None:
            counts = counts._replace(count=as_given.count * (counts.total > 0))
            sums |= hidden_sums(rows, most, as_given, counts)
        if self.kept is not None:
            sums |= {name: values.astype(float, copy=False) for name, values in counts._asdict().items()}
            return Aggregates(kept_columns(rows.frame, self.kept), sums, rows)
        if options.is_sampled:
            from outof.analyses.rates.sampling import pool_sample

            groups = pool_sample(rows, options, counts, sums.get("expected"), is_part=self.is_part)
        else:
            groups = Aggregates(select(rows.frame, self.keys), counts._asdict() | sums).pooled()
            rows = replace(rows, key_codes=groups.key_codes)
        if self.totals and not self.is_part:
            self.totals.run(rows, as_given, len(groups))
        return groups

    def add(self, sums: Aggregates, earlier: Source) -> Aggregates:
        return sums.plus(self.earlier_sums(earlier), earlier.name)

    def earlier_sums(self, earlier: Source) -> Aggregates:
        from outof.analyses.rates.previous import earlier_sums

        return earlier_sums(earlier, self.keys, self.options)

    def checked_groups(self, sums: Aggregates) -> GroupCounts:
        groups = GroupCounts(self.name, sums, self.options.size, self.within)
        groups.check(self.totals, by_row=self.by_row)
        return groups


def _forecasts(rows: Rows, options: RatesOptions, name: str) -> dict[str, FloatArray]:
    """What each row adds to its group's forecast. A row that adds nothing still adds its counts."""
    size = options.size
    values, blank, text = numbers = read_numbers(rows, name, options.decimal, whole=size.whole)
    if options.missing == "error" and text.any():
        refuse_ambiguous(rows, {name: numbers}, text)
    given = size.holds(values)
    invalid = ~(given | blank | text)
    if invalid.any() and not options.skip_invalid:
        refuse_invalid(rows, invalid, lambda row: describe_fault(rows, row, [(name, size, values[row])]))
    for left_out, reason in ((blank, "no"), (text, "text in"), (invalid, "an impossible")):
        note_set_aside(rows, left_out, f"{reason} {quoted(name)}", "added nothing to the forecast.")
    return {"forecast": rows.repeated(np.where(given, values, 0.0)), "has_forecast": given.astype(float)}
