import math

import numpy as np
import pytest
from scipy import stats

from outof import InputError
from outof.inference.adjustment.age_bands import STANDARDS, match_bands, parse_band
from outof.inference.adjustment.direct import Cells, standardise


def cells_of(events, size):
    events, size = np.atleast_2d(events, size)
    group, band = np.nonzero(size)
    return Cells(group, band, events[group, band] * 1.0, size[group, band] * 1.0)


def test_the_limits_are_fay_and_feuers():
    events, size, people = np.array([3, 0, 12]), np.array([900, 150, 400]), np.array([5.0, 3, 2])
    weight = people / people.sum() / size
    mean, variance, most = weight @ events, weight**2 @ events, weight.max()
    lower = stats.chi2.ppf(0.05, 2 * mean**2 / variance) * variance / (2 * mean)
    mean_more, variance_more = mean + most, variance + most**2
    upper = stats.chi2.ppf(0.95, 2 * mean_more**2 / variance_more) * variance_more / (2 * mean_more)
    found = standardise(cells_of(events, size), people, 1, exposure=True, level=0.9)
    assert np.ravel(found[:3]) == pytest.approx([mean, lower, upper], rel=1e-10)
    one_sided = standardise(cells_of(events, size), people, 1, exposure=True, side="upper")
    assert np.ravel(one_sided[:3]) == pytest.approx([mean, 0, upper], rel=1e-10)


@pytest.mark.parametrize("rates", [(0.002, 0.01, 0.05), (0.99, 0.9, 0.8)])
def test_the_limits_cover_for_rare_and_for_common_outcomes(rates):
    rng, people = np.random.default_rng(1), np.array([5.0, 3, 2])
    size = rng.integers(10, 500, (3000, 3))
    _, lower, upper, _ = standardise(cells_of(rng.binomial(size, rates), size), people, 3000, exposure=False)
    truth = people @ rates / 10
    assert 0.95 <= np.mean((lower <= truth) & (truth <= upper)) < 0.995


def test_a_band_that_a_group_lacks_is_not_taken_for_one_without_events():
    size = np.array([[1e6, 1e6, 1e6], [0, 1000, 1000], [1000, 1000, 0]])
    events = size * [0.01, 0.04, 0.05] * [[1], [2], [2]]
    rate = standardise(cells_of(events, size), np.ones(3), 3, exposure=True).rate
    assert rate[1] == pytest.approx(2 * rate[0], rel=1e-3)
    assert np.isnan(rate[2])


@pytest.mark.parametrize(
    ("span", "labels"),
    [
        (
            (40, 60),
            [
                "40-59",
                "40 \u2013 59 years",
                "40 to 59",
                "40.59",
                "Y40-59",
                "[40,60)",
                "(39, 59]",
                "Aged 40_59",
            ],
        ),
        ((0, 40), ["Under.40", "<40", "under 40 yrs", "<=39", "39 and under", "Y_LT40", "00-39"]),
        (
            (85, math.inf),
            ["85+", "85 years and over", "85plus", ">=85", "Y_GE85", "85 or older", "[85, inf)"],
        ),
        (None, ["09-May", "Not stated", "1-11 months", "59-40", "1990-1994", "All ages", ""]),
    ],
)
def test_bands_as_people_write_them(span, labels):
    assert [parse_band(label) for label in labels] == [span] * len(labels)


@pytest.mark.parametrize(("name", "total"), [("us2000", 1e6), ("europe2013", 1e5), ("who", 100.035)])
def test_the_standards_add_up_as_published(name, total):
    assert sum(STANDARDS[name].people) == pytest.approx(total)
    assert len(STANDARDS[name].people) == len(STANDARDS[name].starts)


@pytest.mark.parametrize(
    ("labels", "people"),
    [
        (["65+", "0-14", "15-64"], [19_500, 16_000, 64_500]),
        (["0-15", "15-65", "over 65"], [16_000, 64_500, 19_500]),
        (["under 15", "15-64", ">64"], [16_000, 64_500, 19_500]),
        (["0", "15", "65"], [16_000, 64_500, 19_500]),
        (["40.59", "60.69"], [27_500, 11_500]),
        (["18-24", "25-29"], [2200 + 6000, 6000]),
        (["41", "43.5", "47", "40"], [7000] * 4),
        (["90-94", "95-99", "100+"], [800, 200, 200]),
    ],
)
def test_labels_get_the_european_standards_people(labels, people):
    found = match_bands(labels, STANDARDS["europe2013"])
    assert found.people[found.band] == pytest.approx(people)
    assert found.divided == ([18] if "18-24" in labels else [])


def test_overlapping_bands_are_refused():
    with pytest.raises(InputError, match=r'"15-44" and "25-34" overlap'):
        match_bands(["0-14", "15-44", "25-34"], STANDARDS["who"])
