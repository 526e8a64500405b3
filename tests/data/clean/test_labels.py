import pyarrow as pa
import pytest

from outof import Note, rates


def test_labels_are_trimmed_and_a_blank_one_is_a_group(frame, cells):
    wards = ["0635", " 0635\xa0", "", None, "  ", "Jose\u0301", "Jos\xe9", "NA"]
    found = cells(rates(frame(ward=wards, died=[1] * 8), by="ward", outcome="died"), "ward", "total")
    assert found == {"ward": ["0635", "Jos\xe9", "NA", None], "total": [2, 2, 1, 3]}


@pytest.mark.parametrize(
    "wards", [["Hip", "hip"], ["0635", "635"], ["hip", "hip."], ["\xc9loi", "\xe9loi"], ["St A", "St\xa0A"]]
)
def test_labels_that_look_alike_stay_apart_with_a_note(frame, cells, wards):
    with pytest.warns(Note, match=" / ".join(f'"{ward}"' for ward in wards)):
        result = rates(frame(ward=[*wards, "#"], died=[1, 0, 1]), by="ward", outcome="died")
    assert cells(result)["ward"] == ["#", *wards]


def test_control_characters_are_escaped_in_messages():
    with pytest.warns(Note) as notes:
        rates(pa.table({"ward": ["\x1b[2Ja", "\x1b[2JA"], "died": [1, 0]}), by="ward", outcome="died")
    assert r'"\x1b[2JA" / "\x1b[2Ja"' in str(notes[0].message)
