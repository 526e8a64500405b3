"""Stated priors for the shares of several categories."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from outof.checks import FloatArray, as_shape
from outof.distributions.beta import Beta
from outof.distributions.dirichlet import Dirichlet
from outof.errors import InputError

SharePrior: TypeAlias = str | float | Sequence[float] | Mapping[Any, float] | Dirichlet | None

# What each name adds to every category's count.
ADDED = {"uniform": 1.0, "add-one": 1.0, "jeffreys": 0.5}


def as_shapes(prior: object, categories: int) -> FloatArray:
    """A shape for each category. No prior is 2/K each, which is worth two cases however many there are."""
    if prior is None:
        prior = 2 / categories
    elif isinstance(prior, str):
        if prior.strip().lower() not in ADDED:
            names = ", ".join(f'"{name}"' for name in (*ADDED, "learn"))
            raise InputError(
                f"prior is {prior!r}. Give one of {names}, a number to add to every count, a shape for "
                "each category, or a Dirichlet."
            )
        prior = ADDED[prior.strip().lower()]
    elif isinstance(prior, Dirichlet):
        prior = prior.alpha
    elif isinstance(prior, Beta):
        prior = np.array([prior.alpha, prior.beta])
    shapes = as_shape("prior", prior)
    if np.shape(shapes) not in ((), (categories,)):
        raise InputError(
            f"prior has shape {np.shape(shapes)}, but there are {categories:,} categories. Give one number, "
            "or one for each category."
        )
    return np.full(categories, shapes)
