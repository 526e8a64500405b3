"""Shapes from observed proportions: a Beta's, for every column at once, or a Dirichlet's."""

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Mask, Numbers, Truths, as_floats, require, unconverged
from outof.distributions.categories import others_of, total_of
from outof.errors import InputError, as_choice
from outof.kernels.compiler.lanes import CHUNK
from outof.kernels.special.arithmetic import anywhere, everywhere
from outof.kernels.special.gamma_functions import rests
from outof.notes import note

# Multiplying this many values before taking one logarithm spares most of the work.
FOLD = 32
MOST_ROUNDS = 100
# How far from 1 observed shares may sum. They are often published to two decimals, and are rescaled.
ROUNDING = 0.025
# The strength given to rows that do not differ at all: a spread of about a millionth.
STRONGEST = 1e12


def fit_shapes(proportions: ArrayLike, method: str) -> tuple[Numbers, Numbers]:
    as_choice("method", method, ("mle", "moments"))
    x = as_floats("proportions", proportions)
    if np.ndim(x) == 0 or len(x) < 2:
        raise InputError("A Beta needs at least two proportions to fit, in one column or in each of several.")
    least, most = x.min(axis=0), x.max(axis=0)
    if not everywhere((least >= 0) & (most <= 1)):
        message = (
            "a proportion is {value}. Give numbers from 0 to 1 (0.05 for 5%), and leave out missing ones."
        )
        require((x >= 0) & (x <= 1), message, value=x)
    require(least < most, "every proportion is {value}, so there is no spread to fit.", value=least)
    if method == "moments":
        return _by_moments(x)
    if anywhere((least == 0) | (most == 1)):
        x = _move_ends_in(x)
    return _by_likelihood(x)


def fit_category_shapes(proportions: ArrayLike) -> FloatArray:
    x = _as_shares(proportions)
    unseen = np.zeros(x.shape[1], bool)
    if x.min() == 0:
        x, unseen = _without_zeros(x)
    logs = _mean_logs(x)
    if logs.max() > -1e-4:
        logs = np.where(x > 0.75, np.log1p(-np.minimum(others_of(x), 0.5)), np.log(x)).mean(axis=0)
    shapes, narrow = _solve(logs)
    if narrow:
        mean = x.mean(axis=0)
        squares, inner = ((x - mean) ** 2).sum(), (x * others_of(x)).sum()
        if alike := squares <= inner * 1e-28:
            message = (
                "Every row has the same shares, so the fit is given a strength of 1e12 and not infinity."
            )
            note("identical_shares", message)
        shapes = mean * (STRONGEST if alike else inner / squares)
    # An unseen category gets the mean share that half the smallest share, in one row, would give it.
    every = np.full(len(unseen), max(shapes.sum() * x.min() / (2 * len(x)), 1e-100))
    every[~unseen] = shapes
    return every


def _as_shares(proportions: ArrayLike) -> FloatArray:
    x = as_floats("proportions", proportions)
    if np.ndim(x) != 2 or min(x.shape) < 2:
        raise InputError("Give the proportions as two or more rows, with a column for each category.")
    if not x.min() >= 0:
        require(x >= 0, "a proportion is {value}. Give numbers from 0 to 1, and no missing ones.", value=x)
    totals = total_of(x)
    off = abs(totals[:, 0] - 1)
    message = "the proportions sum to {value}. Give rows that sum to 1; for counts, use learn_shares."
    require(off <= ROUNDING, message, value=totals[:, 0])
    return x / totals if off.max() > 1e-15 else x


def _without_zeros(x: FloatArray) -> tuple[FloatArray, Mask]:
    """The shares of the categories seen, with no exact 0, and which categories are unseen."""
    unseen = x.max(axis=0) == 0
    x = x[:, ~unseen]
    inside = (x > 0) & (x < 1)
    require(
        bool(inside.any()),
        "The proportions are all 0 or 1. For outcomes, use update(counts) or learn_shares.",
    )
    if unseen.any():
        note(
            "unseen_categories",
            "{unseen:,} of {categories:,} categories are 0 in every row. The others were fitted "
            "without them, and each was given the mean of half the smallest share in one row.",
            unseen=int(unseen.sum()),
            categories=len(unseen),
        )
    if zeros := np.count_nonzero(x == 0):
        note(
            "proportions_moved",
            "{moved:,} of {proportions:,} proportions are exactly 0. Each was moved halfway to its "
            "category's smallest other value. If the counts are known, learn_shares takes zeros as they are.",
            moved=int(zeros),
            proportions=x.size,
        )
        added = (x == 0) * np.maximum(x.min(axis=0, where=x > 0, initial=1) / 2, 5e-324)
        # Many zeros in one row must not take up the whole of it.
        added /= np.maximum(2 * total_of(added), 1)
        x = x * (1 - total_of(added)) + added
    return x, unseen


def _require_inner_value(found: Truths) -> None:
    require(found, "the proportions are all 0 or 1. For yes/no outcomes use posterior(count, total).")


def _blocks(x: FloatArray) -> list[FloatArray]:
    """The rows in pieces whose temporaries stay in cache."""
    rows = FOLD * max(2 * CHUNK // (FOLD * max(x[0].size, 1)), 1)
    return [x[start : start + rows] for start in range(0, len(x), rows)]


def _by_moments(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    mean = x.mean(axis=0)
    squares = inner = 0.0
    for block in _blocks(x):
        centred = block - mean
        squares += np.einsum("i...,i...->...", centred, centred)
        inner += np.einsum("i...,i...->...", block, 1 - block)
    _require_inner_value(inner > 0)
    # mean (1 - mean) - variance is the mean of x (1 - x), which has nothing to cancel.
    strength = inner / squares
    return mean * strength, (1 - mean) * strength


def _move_ends_in(x: FloatArray) -> FloatArray:
    zero, one = x == 0, x == 1
    inside = ~(zero | one)
    _require_inner_value(inside.any(axis=0))
    least, most = x.min(axis=0, where=inside, initial=1), x.max(axis=0, where=inside, initial=0)
    note(
        "proportions_moved",
        "{moved:,} of {proportions:,} proportions are exactly 0 or 1. Each was moved "
        'halfway to the nearest other value. method="moments" takes them as they are.',
        moved=int(np.count_nonzero(~inside)),
        proportions=x.size,
    )
    return np.where(
        zero, np.maximum(least / 2, 5e-324), np.where(one, np.minimum((1 + most) / 2, 1 - 2.0**-53), x)
    )


def _sum_of_logs(block: FloatArray) -> FloatArray:
    whole = len(block) // FOLD * FOLD
    products = block[:whole].reshape(FOLD, whole // FOLD, *block.shape[1:]).prod(axis=0)
    if products.size and products.min() > 1e-300:
        return np.log(products).sum(axis=0) + np.log(block[whole:]).sum(axis=0)
    return np.log(block).sum(axis=0)


def _mean_logs(x: FloatArray, *, and_rest: bool = False) -> FloatArray:
    """Each column's, and if asked those of 1 - x, along a new last axis."""

    def sums(rows: FloatArray) -> FloatArray:
        return np.stack([_sum_of_logs(rows), _sum_of_logs(1 - rows)], -1) if and_rest else _sum_of_logs(rows)

    with np.errstate(under="ignore"):
        return np.divide(sum(map(sums, _blocks(x))), len(x))


def _by_likelihood(x: FloatArray) -> tuple[Numbers, Numbers]:
    logs = _mean_logs(x, and_rest=True)
    # Values all near an end lose their digits in a product, or in 1 - x.
    if logs.max() > -1e-4:
        logs = np.stack([np.log(x).mean(axis=0), np.log1p(-x).mean(axis=0)], -1)
    shapes, narrow = _solve(logs)
    a, b = shapes[..., 0], shapes[..., 1]
    return tuple(np.where(narrow, _by_moments(x), (a, b))) if anywhere(narrow) else (a, b)


def _solve(logs: FloatArray) -> tuple[FloatArray, Truths]:
    """Solve digamma(a) - digamma(total) = mean log x for each category, by Newton's method.

    Also says where the logarithms cannot show the spread. The shapes are then above 5e9, where the moments
    give the same fit to five digits.
    """
    # With digamma(a) as log(a - 1/2) the equations have a closed solution, which is the first guess.
    means, largest = np.exp(logs), logs.argmax(axis=-1, keepdims=True)
    others = np.take_along_axis(others_of(means), largest, -1)
    slack = -np.expm1(logs.max(axis=-1, keepdims=True)) - others
    narrow = slack < 1e-10 * others
    shapes, going = 0.5 + (logs.shape[-1] - 1) * means / (2 * np.where(narrow, 1.0, slack)), ~narrow
    for _ in range(MOST_ROUNDS):
        others = others_of(shapes)
        steps = _newton_steps(shapes, others, logs)
        # Shortening the step so that no shape falls by more than nine tenths keeps all positive.
        length = going * 0.9 / np.maximum(-steps.min(axis=-1, keepdims=True), 0.9)
        shapes = shapes * (1 + length * steps)
        noise = 1e-8 + 1e-13 * others.min(axis=-1, keepdims=True)
        going = going & (abs(steps).max(axis=-1, keepdims=True) > noise)
        if not anywhere(going):
            return shapes, narrow[..., 0]
    raise unconverged("The fit")


def _newton_steps(shapes: FloatArray, others: FloatArray, logs: FloatArray) -> FloatArray:
    """As fractions of the shapes. The curvature is a diagonal less a constant, so it inverts by hand."""
    both = np.concatenate([shapes, total_of(shapes)], axis=-1)
    _, rest, bend = rests(both)
    bend *= both
    slopes = logs + np.log1p(others / shapes) + (rest[..., :-1] - rest[..., -1:])
    # 1 / trigamma(a) is a times `reach`, or a less `short`. The shapes themselves then cancel exactly.
    reach = 1 / (1 + bend)
    short, reach = both * bend * reach, reach[..., :-1]
    common = total_of(slopes * shapes * reach) / (total_of(short[..., :-1]) - short[..., -1:])
    return (slopes + common) * reach
