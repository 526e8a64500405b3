"""Tidying the labels of groups, and pointing out those that look alike."""

import unicodedata
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outof.data.arrays import (
    as_text,
    decoded,
    distinct,
    holds_any,
    is_ascii,
    is_text,
    text_bytes,
    without_nan,
)
from outof.data.names import WHOLE_AS_FLOAT
from outof.errors import InputError
from outof.notes import note
from outof.wording import listed, option, quoted

# Every kind of space, since Arrow's and DuckDB's own trimming keeps some, and the invisible padding that
# exports leave: NUL, the zero-width space and a stray byte-order mark.
_PADDING = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\x00\u200b\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)
# Raised digits after a word, or daggers. One star is left alone after a single letter, as in the grade A*.
_FOOTNOTED = "(\\pL{3}|\\)) ?[\u00b9\u00b2\u00b3\u2070-\u2079*\u2020\u2021]+$"
_ALIKE = "labels that differ only in case, zeros, a last point, a footnote mark or the kind of space"


def tidy(text: pa.Array) -> pa.Array:
    """Text without outer spaces, with accents in one form and null for blanks; if already so, itself."""
    data, offsets = text_bytes(text)
    if is_ascii(text) and (offsets[1:] > offsets[:-1]).all():
        # Most columns have no space at all, and then the cells' ends need not be picked out.
        is_solid = data.min(initial=0xFF) > ord(" ")
        if is_solid or min(data[offsets[:-1]].min(), data[offsets[1:] - 1].min()) > ord(" "):
            return text
    trimmed = _normalised(pc.utf8_trim(text, _PADDING), "NFC")
    trimmed = pc.if_else(pc.equal(pc.binary_length(trimmed), 0), None, trimmed)
    return text if trimmed.equals(text) else trimmed


def tidy_any(labels: pa.Array) -> pa.Array:
    """Labels of any type, with text tidied and null for every blank; if plain and already so, themselves."""
    labels = decoded(labels)
    return tidy(labels) if is_text(labels) else without_nan(labels)


def label_texts(labels: pa.Array) -> list[str]:
    return [text or "" for text in tidy(as_text(labels)).to_pylist()]


def spelled(value: object) -> str:
    """A label that the user gives, as `label_texts` would spell it in a column."""
    try:
        return label_texts(pa.array([value], from_pandas=True))[0]
    except (pa.ArrowException, OverflowError):
        return str(value)


def _normalised(text: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    # If all the labels in a row are in the form, each one is.
    if is_ascii(text) or unicodedata.is_normalized(form, str(text_bytes(text)[0].data, "utf-8", "replace")):
        return text
    accented = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    encoded = text.filter(accented).dictionary_encode()
    labels = [unicodedata.normalize(form, label) for label in encoded.dictionary.to_pylist()]
    return pc.replace_with_mask(text, accented, pa.array(labels, text.type).take(encoded.indices))


def note_look_alikes(name: str, labels: pa.Array, *, all_distinct: bool) -> None:
    """Point out labels that are separate groups only through case, leading zeros or a like slip of typing."""
    if sets := _look_alikes(labels, all_distinct):
        template = (
            "{column:q} has " + _ALIKE + ": {sets}. Each is its own group; to pool them, pass {merge:option}."
        )
        note("look_alike_labels", template, column=name, sets=sets, merge=("merge_labels", str(name)))


def refuse_look_alikes(name: str, labels: pa.Array) -> None:
    """For a column whose few labels are compared, where one that was split in two changes the answer."""
    if sets := _look_alikes(labels, all_distinct=False):
        raise InputError(
            f"{quoted(name)} has {_ALIKE}: {sets}.\nPass {option('merge_labels', str(name))} to pool them. "
            "If they do differ, rename them."
        )


def _look_alikes(labels: pa.Array, all_distinct: bool) -> str:
    labels = decoded(labels)
    if not is_text(labels):
        return ""
    labels = (labels if all_distinct else labels.unique()).drop_null()
    if not _may_look_alike(labels):
        return ""
    meanings, group_of_label = distinct(without_slips(labels))
    if len(meanings) == len(labels):
        return ""
    shared = np.flatnonzero(np.bincount(group_of_label) > 1)
    sets = (
        " / ".join(map(quoted, sorted(labels.filter(group_of_label == group).to_pylist())[:4]))
        for group in shared
    )
    return listed(sets, len(shared), most=3)


def without_slips(labels: pa.Array) -> pa.Array:
    """Tidy labels as a reader would take them."""
    if not is_ascii(labels) or holds_any(labels, "*"):
        labels = pc.replace_substring_regex(labels, _FOOTNOTED, r"\1")
    plain = pc.ascii_lower(labels) if is_ascii(labels) else pc.utf8_lower(_normalised(labels, "NFKC"))
    if holds_any(plain, "."):
        plain = pc.ascii_rtrim(pc.replace_substring_regex(plain, f"^{WHOLE_AS_FLOAT.pattern}$", r"\1"), ".")
    return pc.ascii_ltrim(plain, "0")


def _may_look_alike(labels: pa.Array) -> bool:
    """A quick look at the bytes. False is certain."""
    data, offsets = text_bytes(labels)
    if not len(data):
        return False
    first, last = data[offsets[:-1]], data[offsets[1:] - 1]
    return bool(
        not is_ascii(labels)
        or ((last == ord(".")) | (last == ord("*"))).any()
        or (np.ptp(np.diff(offsets)) and ((first == ord("0")).any() or b".0" in data.tobytes()))
        or _has_letter_in_both_cases(data)
    )


def _has_letter_in_both_cases(data: NDArray[np.uint8]) -> bool:
    def present(wanted: set[int]) -> set[int]:
        found: set[int] = set()
        # Each piece is searched many times, so it must fit the cache.
        for start in range(0, len(data) if wanted else 0, 2**18):
            piece = data[start : start + 2**18].tobytes()
            found.update([byte for byte in wanted - found if byte in piece])
        return found

    return bool(present({upper + 32 for upper in present(set(range(ord("A"), ord("Z") + 1)))}))
