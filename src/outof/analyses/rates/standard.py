"""`standard`: the population of each band, and each group's rate as it would be in that population."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from outof.analyses.rates.adjusting import Mix
from outof.analyses.rates.case_mix import Labels
from outof.checks import FloatArray, Integers, Side, as_floats
from outof.data.clean.factors import crossed, read_labels
from outof.data.clean.labels import spelled
from outof.data.clean.numbers import read_numbers
from outof.data.names import find_column, folded, without_point
from outof.data.rows import Rows
from outof.data.sizes import EXPOSURE
from outof.data.sources import Source, as_source
from outof.errors import InputError
from outof.inference.adjustment.age_bands import STANDARDS, match_bands, parse_band
from outof.inference.adjustment.direct import MOST_LACKING, Cells, standardise
from outof.inference.grouping import group_codes
from outof.kernels.special.arithmetic import sums_by
from outof.notes import note
from outof.wording import option, quoted

POOLED = "pooled"
Standard = str | Mapping[Labels, float]


def other_table(given: object, name: str, columns: Sequence[str]) -> Source:
    """A table that an option holds, or whose file it names."""
    if isinstance(given, str | os.PathLike):
        from outof.data.read.reading import read_source

        return read_source(given, columns)
    return as_source(given, name).with_index()


def as_standard(given: object, names: Sequence[str], decimal: str | None) -> Standard:
    """The name of a standard, or the people that one states for each combination of the columns' labels."""
    if isinstance(given, str) and (name := folded(given)) in (POOLED, *STANDARDS):
        if name != POOLED and len(names) > 1:
            raise InputError(
                f"{option('standard', name)} is by age alone. Give {option('adjust')} just the column of "
                f"ages, and name the others in {option('by')}."
            )
        return name
    if isinstance(given, str) and not Path(given).suffix:
        raise InputError(
            f"standard is {quoted(given)}. Give {', '.join(map(quoted, (POOLED, *STANDARDS)))}, or a file "
            "with the population of each band."
        )
    if isinstance(given, Mapping):
        labels = [tuple(map(spelled, key if isinstance(key, tuple) else [key])) for key in given]
        people = as_floats("standard", list(given.values()))
    else:
        labels, people = _stated(other_table(given, "The standard", names), names, decimal)
    if any(len(each) != len(names) for each in labels):
        raise InputError(f"Each key of standard needs a label for each of {', '.join(map(quoted, names))}.")
    if np.ndim(people) != 1 or not EXPOSURE.holds(people).all() or not people.any():
        raise InputError("Each band of the standard needs a population from 0 up, and some must be above 0.")
    return dict(zip(labels, people.tolist(), strict=True))


def _stated(source: Source, names: Sequence[str], decimal: str | None) -> tuple[list[Labels], FloatArray]:
    keys = [find_column(name, source.names, source.name) for name in names]
    if len(others := [name for name in source.names if name not in keys]) != 1:
        raise InputError(
            f"{source.name} must have {', '.join(map(quoted, keys))} and one more column, with the "
            f"population of each band. It has {len(others):,} more."
        )
    rows = Rows(source, source.collect(), keys)
    cell, labels = crossed([read_labels(rows, key) for key in keys], len(rows.frame))
    if (repeated := np.bincount(cell)[cell] > 1).any():
        raise InputError(f"{rows.report(repeated, rows.labels)}\nGive each band of the standard once.")
    return labels, sums_by(cell, read_numbers(rows, others[0], decimal, whole=False).values)


def standard_bands(mix: Mix, names: Sequence[str], standard: Standard) -> tuple[Integers, FloatArray]:
    """Each cell's band, and each band's people."""
    own, labels = mix.traits.bands
    if standard == POOLED:
        return own, sums_by(own, mix.by_cell.size)
    table = mix.traits.rows.source.name
    if isinstance(standard, str):
        try:
            band, people, covered, divided = match_bands([label for (label,) in labels], STANDARDS[standard])
        except InputError as error:
            raise InputError(
                f"{table}, in {quoted(names[0])}: {error}\nCorrect it, or leave those rows out with "
                f"{option('drop')}."
            ) from None
        if divided:
            template = "The standard has no band that ends at {ages:list}, so one was divided by its years."
            note("standard_divided", template, ages=list(map(str, divided)))
    else:
        places = {tuple(map(_meaning, each)): at for at, each in enumerate(standard)}
        if len(places) < len(standard):
            raise InputError("The standard gives one band twice, in two spellings. Give each once.")
        band = np.array([places.get(tuple(map(_meaning, each)), -1) for each in labels])
        if (band < 0).any():
            rows, unknown = mix.traits.rows, (band[own] < 0)[mix.traits.cells[0]]
            report = rows.report(mix.traits.all_rows(unknown), Rows(rows.source, rows.frame, names).labels)
            raise InputError(
                f"{report}\nThe standard has no such band. Add it, or leave those rows out with "
                f"{option('drop')}."
            )
        stated = np.array(list(standard.values()))
        people = stated * np.isin(np.arange(len(stated)), band)
        if not (covered := people.sum() / stated.sum()):
            raise InputError(f"{table} has no case in any band where the standard has people.")
    if covered < 0.9995:
        template = (
            "{table} has the bands of {share:.1%} of the standard population. The adjusted rates are for "
            "those bands alone."
        )
        note("standard_truncated", template, table=table, share=float(covered))
    return band[own], people


def direct_rates(
    mix: Mix, band: Integers, people: FloatArray, level: float, side: Side
) -> dict[str, FloatArray]:
    """The columns `adjusted`, `adjusted_lower` and `adjusted_upper`."""
    cells = Cells(mix.group, band[mix.traits.cells[0]], mix.outcomes.events, mix.outcomes.size)
    groups, exposure = len(mix.stratum_of_group), mix.outcomes.exposure
    *found, lacking = standardise(_pooled(cells), people, groups, exposure=exposure, level=level, side=side)
    if number := int(np.count_nonzero(lacking > MOST_LACKING)):
        template = (
            "{groups:group has|groups have} no case in bands that hold over {most:.0%} of the standard's "
            "events, and so no adjusted rate. Read the ratio instead, or use wider bands."
        )
        note("bands_lacking", template, groups=number, most=MOST_LACKING)
    if number := int(np.count_nonzero((lacking > 0) & (lacking <= MOST_LACKING))):
        template = (
            "{groups:group has|groups have} no case in some band. There, a group was taken to compare with "
            "the table as it does in its other bands."
        )
        note("bands_filled", template, groups=number)
    names = "adjusted", "adjusted_lower", "adjusted_upper"
    return {name: mix.each_group(values, np.nan) for name, values in zip(names, found, strict=True)}


def _pooled(rows: Cells) -> Cells:
    """A table of counts mostly has one row for each group and band already."""
    pair, example = group_codes(rows.group * (rows.band.max() + 1) + rows.band)
    if len(example) == len(pair):
        return rows
    return Cells(
        rows.group[example], rows.band[example], sums_by(pair, rows.events), sums_by(pair, rows.size)
    )


def _meaning(label: str) -> object:
    """So that `Under 40` finds `0-39`, and `Male` finds `male`."""
    return parse_band(without_point(label)) or folded(label)
