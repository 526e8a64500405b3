"""The posterior behind each rating, found again from the votes and checked by the table's figures."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from outof.analyses.shares.history import COUNT_PREFIX
from outof.distributions.mixture import Mixture
from outof.errors import InputError
from outof.inference.shares.estimates import learn_ratings, rating_estimates
from outof.inference.shares.priors import as_shapes
from outof.plot.posteriors import agree, some_of
from outof.plot.results import Result

_USUAL_LEVELS = (0.95, 0.9, 0.99, 0.8)


class Found(NamedTuple):
    """Either the shapes that the prior added, or for each known row its rating on a scale from 0 to 1."""

    scores: Any
    level: float
    shapes: Any = None
    learned: Mixture | None = None


class Votes:
    def __init__(self, result: Result) -> None:
        self.result, self.known = result, result.known
        self.names = [name for name in result.own if name.startswith(COUNT_PREFIX)]

    def counts(self, rows: Any) -> Any:
        """A row for each category."""
        return np.array(self.result.figures(rows, *self.names))

    @cached_property
    def found(self) -> Found | None:
        result, stated = self.result, self.result.options.get("level")
        rows, levels = some_of(self.known), [stated] if isinstance(stated, float) else _USUAL_LEVELS
        if len(self.names) < 2 or not len(rows):
            return None
        counts, limits = self.counts(rows), result.figures(rows, "rating_lower", "rating_upper")
        voted = result["total"][rows] > 0
        for scores in self._scores():
            observed = scores @ counts[:, voted] / result["total"][rows][voted]
            if not np.ptp(scores) or not _close(observed, result["observed"][rows][voted], scores):
                continue
            if "prior_strength" in result:
                learned = learn_ratings(self.counts(self.known), scores)[0].posterior
                some = learned[(np.cumsum(self.known) - 1)[rows]]
                for level in levels:
                    if _close(scores.min() + np.ptp(scores) * np.array(some.interval(level)), limits, scores):
                        return Found(scores, level, learned=learned)
                continue
            for prior in (self._stated("prior"), None, "uniform", "jeffreys"):
                for level in levels:
                    with suppress(InputError):
                        ours = rating_estimates(counts, scores, prior, level).columns
                        if _close(list(ours.values()), [result[name][rows] for name in ours], scores):
                            return Found(scores, level, shapes=as_shapes(prior, len(scores)))
        return None

    @property
    def _labels(self) -> list[str]:
        return [name.removeprefix(COUNT_PREFIX) for name in self.names]

    def _stated(self, name: str) -> Any:
        """An option with a value for each category, in their order."""
        given = self.result.options.get(name)
        if not isinstance(given, Mapping):
            return given
        by_label = {str(label): value for label, value in given.items()}
        return [by_label.get(label, np.nan) for label in self._labels]

    def _scores(self) -> Iterator[Any]:
        """Those stated, the labels as numbers, 1 upwards, and those that the plain averages imply."""
        for candidate in (self._stated("scores"), self._labels, range(1, len(self.names) + 1)):
            try:
                scores = np.array(candidate, float)
            except (TypeError, ValueError):
                continue
            if scores.shape == (len(self.names),) and np.isfinite(scores).all():
                yield scores
        rows = np.flatnonzero(self.result["total"] > 0)[:10_000]
        if len(rows) >= len(self.names):
            shares = self.counts(rows).T / self.result["total"][rows, None]
            yield np.linalg.lstsq(shares, self.result["observed"][rows])[0].round(9)


def _close(ours: Any, theirs: Any, scores: Any) -> bool:
    """A score may be 0, so the two are compared on a scale that starts well above it."""
    shift = np.ptp(scores) - scores.min()
    return agree(np.add(ours, shift), np.add(theirs, shift))
