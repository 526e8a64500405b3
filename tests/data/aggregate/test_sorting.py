import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outof.data.aggregate import sorting
from outof.data.aggregate.sorting import group_rows


@pytest.fixture(autouse=True, scope="module", params=[0, sorting._FEW])
def packed_or_sorted(request):
    """A few labels would otherwise never have their bytes packed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorting, "_FEW", request.param)
        yield


def assert_groups_as_python_sorts(*columns, kinds):
    def sort_keys(cells):
        whole = all(
            isinstance(c, str) and re.fullmatch("0|-?[1-9][0-9]{0,17}", c) for c in cells if c is not None
        )
        return [(1, 0) if c is None else (0, int(c) if whole else c) for c in cells]

    rows = list(zip(*map(sort_keys, columns), strict=True))
    expected = sorted(set(rows))
    group_of_row, row_of_group = group_rows(
        [pa.array(c, kind) for c, kind in zip(columns, kinds, strict=True)]
    )
    assert [rows[at] for at in row_of_group] == expected
    assert [expected[group] for group in group_of_row] == rows


texts = st.one_of(
    st.text("ab\0\x01é😀", max_size=4),
    st.text(max_size=30),
    st.builds(
        lambda size, end: "x" * size + end, st.sampled_from([7, 8, 63, 64, 70]), st.text("01z", max_size=3)
    ),
)
integers = st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1) | st.integers(0, 2**60)


@given(st.lists(st.none() | texts, max_size=40))
def test_text_sorts_by_code_point(labels):
    assert_groups_as_python_sorts(labels, kinds=[pa.large_string()])


@given(st.lists(st.tuples(st.none() | integers, st.none() | texts, integers), min_size=1, max_size=30))
def test_several_keys_sort_in_turn(rows):
    assert_groups_as_python_sorts(*zip(*rows, strict=True), kinds=[pa.int64(), pa.large_string(), pa.int64()])


@pytest.mark.parametrize("kind", [pa.int8(), pa.uint8(), pa.int32(), pa.uint64()])
def test_integers_at_the_ends_of_their_type(kind):
    limits = np.iinfo(str(kind))
    assert_groups_as_python_sorts([limits.max, limits.min, 1, limits.max - 1, 1], kinds=[kind])
    assert_groups_as_python_sorts([limits.max, limits.max - 1], kinds=[kind])


@pytest.mark.parametrize("distinct", [20, 5_000, 10**9])
@pytest.mark.parametrize("form", ["{}", "ad-{}", "{0:x}/a long shared middle part/{0}"])
def test_many_rows(distinct, form):
    labels = [form.format(n) for n in np.random.default_rng(1).integers(distinct, size=12_000).tolist()]
    assert_groups_as_python_sorts(labels, kinds=[pa.large_string()])


@pytest.mark.parametrize("distinct", [20, 10**9])
def test_many_integers_far_apart(distinct):
    ids = np.random.default_rng(3).integers(distinct, size=12_000) * 1_000_003 - 10**7
    assert_groups_as_python_sorts([*ids.tolist(), None], kinds=[pa.int64()])


def test_a_slice_of_an_array_sorts_by_its_own_cells():
    labels = pa.array(["zz", "b", "a", "zzz"], pa.large_string())[1:3]
    assert group_rows([labels]).row_of_group.tolist() == [1, 0]


@pytest.mark.parametrize("length", [6, 12, 40])
def test_labels_that_stay_tied_for_several_sorts(length):
    rng = np.random.default_rng(2)
    stems = ["".join(letters) for letters in rng.choice([*map(chr, range(33, 127))], (200, length))]
    labels = [f"{stems[stem]}{end}" for stem, end in rng.integers(0, [200, 20], (3000, 2))]
    assert_groups_as_python_sorts(labels, kinds=[pa.large_string()])


@pytest.mark.parametrize("rare_row", [0, 4999])
def test_a_rare_group_is_found_wherever_it_stands_among_many_rows(rare_row):
    labels = np.arange(5000) % 2
    labels[rare_row] = 2
    groups, examples = group_rows([pa.array(labels)])
    assert groups.tolist() == labels.tolist()
    assert labels[examples].tolist() == [0, 1, 2]
