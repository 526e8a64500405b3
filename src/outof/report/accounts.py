"""The end of a report: the rows set aside, the notes, and the method and options used."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

import numpy as np

from outof.plot.marks import shortened
from outof.plot.recovering import Model
from outof.plot.results import Result, first_rows, highest
from outof.report.markup import Html, bullets, tag, terms
from outof.wording import counted, listed

_MOST_GROUPS, _MOST_NOTES, _MOST_LINES, _LONGEST = 10, 50, 10, 1000
_NONE = tag("p", "No row was set aside as blank or impossible.")
_FLAGS = (
    "A flag comes from an exact two-sided test, which no prior affects. The Benjamini-Hochberg procedure "
    "allows for the number of groups tested. A q-value is the lowest false discovery rate that flags a group."
)
_METHODS = {
    "compare": (
        "Each arm's rate has its own posterior, and the lifts and chances are integrals over those. They "
        "hold for one look. The verdict comes from an anytime-valid test, whose risk of error is shared "
        "among all the comparisons."
    ),
    "slices": (
        "Each slice is set against the other rows, or another model on the same rows, by an exact test. The"
        " false discovery rate is controlled over the whole search. The intervals are not shrunk, so those "
        "of the slices that were picked out tend to overstate."
    ),
    "shares": "The counts update a prior over the shares. An interval is for one category against the rest.",
    "ratings": "A rating is the mean score once the votes have updated a prior. Its lower limit ranks it.",
    "losses": (
        "Events arrive independently at their stated frequencies (a Poisson process). A return period of "
        "100 years is a chance of 1 in 100 in any year. A mean beyond (TVaR) is that of the years at least "
        "so bad."
    ),
}


def source_name(options: Mapping[str, object]) -> str:
    return _shown(options.get("file"))


def set_aside(result: Result, notes: Sequence[str]) -> Html:
    lines = [
        "\n".join(shortened(line, _LONGEST) for line in str(note).split("\n")[:_MOST_LINES])
        for note in notes[:_MOST_NOTES]
    ]
    if len(notes) > _MOST_NOTES:
        lines.append(f"And {counted(len(notes) - _MOST_NOTES, 'more note')}.")
    parts = [tag("h2", "Rows set aside"), *_missing(result, has_notes=bool(lines))]
    for name, words in (("drop", "Left out on request"), ("keep", "Limited on request to")):
        if chosen := _shown(result.options.get(name)):
            parts.append(tag("p", f"{words}: {chosen}."))
    return tag("section", *parts, *([tag("h2", "Notes"), bullets(lines)] if lines else []), id="aside")


def _missing(result: Result, *, has_notes: bool) -> list[Html]:
    if "missing" not in result:
        if result.options.get("skip_invalid") is False:
            return [_NONE]
        return [tag("p", "This kind of table does not count them." + " Any are in the notes." * has_notes)]
    # Every slice of a search, and every category of a group, repeats the same rows.
    keys = {"slices": [], "shares": result.group_keys}.get(result.kind)
    missing = np.nan_to_num(result["missing"])
    rows = first_rows(result.groups) if result.kind == "shares" else np.arange(len(result))
    if result.kind == "slices":
        rows = highest(missing, 1)
    rows = rows[missing[rows] > 0]
    if not len(rows):
        return [_NONE]
    found = f"{counted(int(missing[rows].sum()), 'row')} of the input added nothing to the figures."
    found += " The notes say why." * has_notes
    if keys == [] or not result.keys:
        return [tag("p", found)]
    worst = rows[highest(missing[rows], _MOST_GROUPS)]
    found += f" They are in {counted(len(rows), 'group')}"
    if len(worst) < len(rows):
        found += ", such as" if np.ptp(missing[rows]) == 0 else ", and these have the most"
    found += ":"
    pairs = zip(result.labels(worst, keys), missing[worst], strict=True)
    return [tag("p", found), bullets(f"{label}: {counted(int(number), 'row')}" for label, number in pairs)]


def method(model: Model) -> Html:
    result = model.result
    sentences = list(_of_rates(model)) if result.kind == "rates" else [_METHODS[result.kind]]
    if result.kind != "rates" and "prior_strength" in result:
        sentences.append("The prior was learned from the groups, and a small group leans on it the most.")
    pairs = [(shortened(str(name)), shown) for name, value in _used(result) if (shown := _shown(value))]
    options = [tag("h3", "Options"), terms(pairs)] if pairs else []
    return tag("section", tag("h2", "Method"), *(tag("p", text) for text in sentences), *options, id="method")


def _of_rates(model: Model) -> Iterator[str]:
    result, way = model.result, model.result.options.get("method", "equal-tailed")
    if "prior_strength" in result:
        yield (
            "An estimate is the mean of the group's posterior under a prior learned from many groups. The "
            "fewer its cases, the more it leans on the others."
        )
    else:
        family = "Beta" if result.size.whole else "Gamma"
        yield f"An estimate is the mean of a {family} posterior, from the prior and the group's own counts."
    if way != "equal-tailed":
        yield f"The limits are by the {shortened(str(way))} method."
    if "effective_count" in result:
        yield "With weights or clusters, limits and tests rest on effective counts."
    if "expected" in result:
        yield "A ratio sets a group's events against those that its case mix predicts: 1 is as expected."
    if "flag" in result:
        yield _FLAGS
    if "rank" in result:
        yield "Rank 1 is the highest. The likely ranks allow for the doubt about every group."


def _used(result: Result) -> Iterator[tuple[str, object]]:
    """The options, less switches that are off and defaults that had no effect."""
    applies = {"fdr": "flag" in result} | dict.fromkeys(("trend", "outliers"), "prior_strength" in result)
    applies["missing"] = result.options.get("missing") != "error"
    for name, value in result.options.items():
        if applies.get(name, value is not False):
            yield name, value


def _shown(value: object) -> str:
    """An option's value. A path is shown by its last part, and a table or the like by its kind alone."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, os.PathLike):
        return shortened(PurePath(os.fsdecode(value)).name)
    if isinstance(value, Mapping):
        return _shown([f"{name}={_shown(part)}" for name, part in value.items()])
    if isinstance(value, list | tuple):
        return listed(map(_shown, value), len(value), most=20)
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, str | int) or type(value).__module__.startswith(("outof.", "numpy")):
        return shortened(str(value), _LONGEST)
    return f"a {type(value).__name__}"
