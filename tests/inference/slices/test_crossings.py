import collections
from itertools import combinations, product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from outof.inference.slices.crossings import CellCounter, Crossings, count_cells


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([1, 2, 3, 4, 16]), max_size=5),
    st.integers(0, 3),
    st.integers(1, 4),
    st.sampled_from([0, 7, 10_000]),
)
def test_the_tally_is_that_of_counting_row_by_row(spans, depth, kinds, rows):
    rng = np.random.default_rng(rows)
    kind, *codes = (rng.integers(span, size=rows, dtype=np.uint8) for span in (kinds, *spans))
    expected = []
    for chosen in (some for size in range(depth + 1) for some in combinations(range(len(spans)), size)):
        seen = collections.Counter(zip(kind.tolist(), *(codes[at].tolist() for at in chosen), strict=True))
        cells = product(*(range(spans[at]) for at in chosen))
        expected += [[seen[(each, *cell)] for each in range(kinds)] for cell in cells]

    crossings = Crossings(spans, depth)
    assert CellCounter(crossings, codes).by_kind(kind, kinds).T.tolist() == expected
    assert count_cells(spans, depth) == len(expected) - 1
    for cell in range(1, len(expected), 97):
        assert crossings.holds(cell, codes).sum() == sum(expected[cell])


def test_codes_that_just_fill_a_byte_or_two_do_not_wrap():
    first, second = np.divmod(np.arange(5 * 65536) % 65536, 256)
    codes = [first.astype(np.uint8), second.astype(np.uint8)]
    counts = CellCounter(Crossings([256, 256], 2), codes).among(np.arange(len(first)))
    assert counts.tolist() == [5 * 65536, *[5 * 256] * 512, *[5] * 65536]
