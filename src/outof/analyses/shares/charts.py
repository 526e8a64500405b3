"""The charts of `shares`: one group's shares, a bar for each group, their triangle, and ratings."""

from collections.abc import Callable, Sequence

import numpy as np

from outof.checks import Integers
from outof.errors import InputError
from outof.views.charts.forest_plot import MOST_LINES, forest_plot
from outof.views.charts.marks import Chart, number, told_apart
from outof.views.charts.share_charts import MOST_CATEGORIES, Bar, simplex_plot, stacked_bars
from outof.views.formatting import Scale, and_list, part_shown, shortened
from outof.views.result import Estimates, Result, first_rows, highest
from outof.views.subject import noun_of
from outof.views.summary import Charts

_MOST_IN_SIMPLEX = 1500


def rating_charts(result: Result, best: Callable[[int], Estimates], scale: Scale) -> Charts:
    def ratings(most: int = MOST_LINES) -> Chart:
        estimates, x = best(most), number("x", "Rating", scale)
        about = f"Each rating with its {result.interval_title}. A ring is the plain average of the votes."
        about += part_shown(
            len(estimates.rows), len(result), noun_of(result, result.keys).many, "the best first"
        )
        return forest_plot("The best rated", about, estimates, x, raw=result["observed"][estimates.rows])

    return Charts({"shares": ratings}, lambda: [ratings()])


def share_charts(result: Result, keys: Sequence[str], groups: Integers, categories: Integers) -> Charts:
    """`keys` name the groups. `groups` and `categories` number each row's."""
    firsts, has_three = first_rows(groups), categories.max(initial=0) == 2

    def names(chosen: Integers) -> list[str]:
        return result.labels(first_rows(categories)[chosen], ["category"])

    def shares(most: int = MOST_LINES) -> Chart:
        if len(firsts) == 1:
            return _one_group(result, most)
        mean, chosen = np.nan_to_num(result["mean"]), np.sort(highest(result["total"][firsts], most))
        named, bars = np.sort(highest(np.bincount(categories, mean), MOST_CATEGORIES)), []
        for group, label in zip(chosen, result.labels(firsts[chosen], keys), strict=True):
            own = np.flatnonzero(groups == group)
            rows = own[np.isin(categories[own], named)]
            rows = rows[np.argsort(categories[rows], kind="stable")]
            rest = float(mean[own].sum() - mean[rows].sum()) if len(rows) < len(own) else None
            pieces = result.estimates(rows, "mean", result.scale.show)
            bars.append(Bar(label, pieces, np.searchsorted(named, categories[rows]), rest))
        noun = noun_of(result, keys)
        about = (
            f"Estimated shares, in the order of the legend. A small {noun.one}'s are rough: see the table."
        )
        about += part_shown(len(chosen), len(firsts), noun.many, "those with the most cases")
        named_keys = [shortened(key, 60) for key in keys if key in result.chosen_keys]
        title = f"{_title(result)}, by {and_list(named_keys, 3) or noun.one}"
        return stacked_bars(title, about, bars, told_apart(names(named)), result.scale.show)

    def simplex() -> Chart:
        if not has_three:
            raise InputError(
                "The simplex is drawn for exactly three categories. For others, use plot.shares."
            )
        means = np.full((3, len(firsts)), np.nan)
        means[categories, groups] = result["mean"]
        is_whole = np.abs(means.sum(axis=0) - 1) < 1e-6
        chosen = np.sort(highest(result["total"][firsts], _MOST_IN_SIMPLEX, is_whole))
        about = "Each mark is a group. The nearer it is to a corner, the larger that category's share."
        about += part_shown(len(chosen), len(firsts), "groups", "the largest with all three shares")
        labels = [shortened(name, 80) for name in result.labels(firsts[chosen], keys)]
        return simplex_plot("The three shares", about, names(np.arange(3)), [], means[:, chosen], labels)

    return Charts(
        {"shares": shares, "simplex": simplex},
        lambda: [shares(), simplex()] if has_three and len(firsts) > 1 else [shares()],
    )


def _one_group(result: Result, most: int) -> Chart:
    rows = np.arange(len(result)) if len(result) <= most else highest(result["mean"], most)
    about = f"Each share with its {result.interval_title}."
    about += part_shown(len(rows), len(result), "categories", "the largest first")
    estimates = result.estimates(rows, "mean", result.scale.show)
    estimates = estimates._replace(labels=result.labels(rows, ["category"]))
    return forest_plot(_title(result), about, estimates, number("x", "Share of all cases", result.scale))


def _title(result: Result) -> str:
    return f"The share of each {result.named('category') or 'category'}"
