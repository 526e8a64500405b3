"""Sorting and grouping rows by whole-number codes from 0 up, several times faster than `np.unique`."""

import numpy as np

from outof.checks import Integers


def room_for(rows: int) -> int:
    """The widest span of codes that leaves an integer enough bits for a row's position."""
    return 1 << (63 - rows.bit_length())


def sort_codes(codes: Integers, span: int | None = None) -> tuple[Integers, Integers]:
    """The rows in a stable order of their codes, and the codes in that order. All are below `span`."""
    rows = len(codes)
    if (span or int(codes.max(initial=0)) + 1) > room_for(rows):
        order = np.argsort(codes, kind="stable")
        return order, codes[order]
    # Sorting the codes with their positions in the low bits takes a fifth of a stable argsort's time.
    bits = rows.bit_length()
    in_order = np.left_shift(codes, bits, dtype=np.int64)
    in_order |= np.arange(rows)
    in_order.sort()
    order = in_order & ((1 << bits) - 1)
    in_order >>= bits
    return order, in_order


def group_codes(codes: Integers, span: int | None = None) -> tuple[Integers, Integers]:
    """Each row's group, numbered in order of code, and one row from each group."""
    rows, span = len(codes), span or int(codes.max(initial=0)) + 1
    if span <= 2 * rows:
        row_of_code = np.full(span, -1)
        # Where the groups are few and the rows mixed, the last rows already hold one of each.
        for start in (rows - rows // 16, 0) if 256 * span < rows else (0,):
            row_of_code[codes[start:]] = np.arange(start, rows)
            if (used := row_of_code >= 0).all():
                return codes, row_of_code
        return (np.cumsum(used) - 1)[codes], row_of_code[used]
    order, in_order = sort_codes(codes, span)
    starts = np.ones(rows, bool)
    np.not_equal(in_order[1:], in_order[:-1], out=starts[1:])
    group_of_row = np.empty(rows, np.int64)
    group_of_row[order] = np.cumsum(starts) - 1
    return group_of_row, order[starts]


def distinct_codes(codes: Integers) -> tuple[Integers, Integers]:
    """The distinct codes in order, and each row's place among them."""
    group_of_row, row_of_group = group_codes(codes)
    return codes[row_of_group], group_of_row
