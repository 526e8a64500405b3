import numpy as np
import pytest

from outof.inference.grouping import distinct_codes, sort_codes


@pytest.mark.parametrize("rows", [0, 1, 5000])
@pytest.mark.parametrize("span", [1, 7, 6000, 10**9, 2**62])
def test_codes_are_sorted_and_grouped_as_numpy_does(rows, span):
    rng = np.random.default_rng(rows)
    codes = rng.choice(rng.integers(span, size=3000), rows)
    order, in_order = sort_codes(codes)
    assert order.tolist() == np.argsort(codes, kind="stable").tolist()
    assert in_order.tolist() == sorted(codes)
    for found, expected in zip(distinct_codes(codes), np.unique(codes, return_inverse=True), strict=True):
        assert found.tolist() == expected.tolist()
