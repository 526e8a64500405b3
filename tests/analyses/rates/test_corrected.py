import pandas as pd
import pytest
from click.testing import CliRunner

import outof
from outof import InputError, Note
from outof.analyses.summaries import summary_of
from outof.cli import commands

TABLE = pd.DataFrame({"model": ["a", "b"], "k": [2056, 1200], "n": 2400})
JUDGED = {"by": "model", "count": "k", "total": "n", "sensitivity": (31, 34), "specificity": (10, 12)}


def test_the_rate_is_rogan_and_gladens(frame, cells):
    found = cells(outof.rates(frame(**TABLE.to_dict("list")), **JUDGED))
    assert found["corrected"] == pytest.approx([0.92605, (1 / 2 - 1 / 6) / (31 / 34 - 1 / 6)], abs=5e-6)
    assert 0 < found["corrected_lower"][0] < found["lower"][0] < found["corrected_upper"][0] == 1


def test_doubt_about_the_checker_widens_the_limits():
    certain = outof.rates(TABLE, **JUDGED | {"sensitivity": 31 / 34, "specificity": 10 / 12}).iloc[1]
    doubtful = outof.rates(TABLE, **JUDGED).iloc[1]
    assert certain.corrected_lower == pytest.approx((certain.lower - 1 / 6) / (31 / 34 - 1 / 6))
    assert doubtful.corrected_lower < certain.corrected_lower - 0.2
    assert doubtful.corrected_upper > certain.corrected_upper + 0.05


def test_a_one_sided_limit_is_an_end_of_the_two_sided_interval():
    one, both = outof.rates(TABLE, **JUDGED, side="lower"), outof.rates(TABLE, **JUDGED, level=0.9)
    assert one.corrected_lower.tolist() == pytest.approx(both.corrected_lower.tolist())
    assert one.corrected_upper.tolist() == [1, 1]


def test_an_earlier_result_adds_its_uncorrected_counts():
    twice = outof.rates(TABLE, **JUDGED, previous=outof.rates(TABLE, **JUDGED))
    pd.testing.assert_frame_equal(twice, outof.rates(TABLE.assign(k=2 * TABLE.k, n=4800), **JUDGED))


def test_a_rate_that_the_checker_could_not_give_is_pointed_out():
    with pytest.warns(Note, match="from 16.7% to 91.2% .* 1 group lies outside"):
        assert outof.rates(TABLE.assign(k=[2390, 1200]), **JUDGED).corrected[0] == 1


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ({"sensitivity": (2, 12)}, "no better than chance"),
        ({"sensitivity": 0.7, "specificity": 0.3}, "no better than chance"),
        ({"specificity": None}, "needs both"),
        ({"sensitivity": 91}, "Give a share from 0 to 1"),
        ({"sensitivity": (34, 31)}, "Give a share from 0 to 1"),
        ({"sensitivity": (0, 0)}, "Give a share from 0 to 1"),
        ({"total": None, "exposure": "n"}, "takes no exposure"),
        ({"threshold": 0.9}, "not the corrected one"),
    ],
)
def test_slips_are_refused(slip, message):
    with pytest.raises(InputError, match=message):
        outof.rates(TABLE, **JUDGED | slip)


def test_the_summary_and_the_page_lead_with_the_corrected_rate(tmp_path):
    found = outof.rates(TABLE.head(1), **JUDGED)
    outof.write(found, tmp_path / "judged.html")
    assert summary_of(found).headline == "The corrected rate is about 92.6%"
    assert "Corrected for the checker" in (tmp_path / "judged.html").read_text("utf-8")


def test_the_command_takes_counts_and_shares():
    arguments = "rates - --count k --total n --sensitivity 31/34 --specificity 83.33333%"
    assert ",0.92605" in CliRunner().invoke(commands, arguments, TABLE.to_csv(index=False)).stdout
