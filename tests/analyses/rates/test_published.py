import numpy as np
import pandas as pd
import pytest
from adjustment_simulations import with_hidden_counts
from scipy import stats

import outof
from outof import InputError
from outof.analyses.summaries import summary_of

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
OPTIONS = {"by": "ward", "count": "k", "total": "n"}


def test_what_is_small_and_what_is_missing(frame, cells):
    table = frame(
        ward=list("ABCDEFGHH"),
        k=["<11", None, "Too Few to Report", "N/A", "<5", "*", "Not Available", "20", "<11"],
        n=[100, 100, 100, 100, 100, 6, 100, 100, 50],
    )
    found = cells(outof.rates(table, **OPTIONS, hidden=11))
    assert found["count"] == [0, 0, 0, 0, 0, 0, 0, 20]
    assert found["count_upper"] == [10, 10, 10, 0, 4, 6, 0, 30]
    assert found["total"] == [100, 100, 100, 0, 100, 6, 0, 150]
    assert found["missing"] == [0, 0, 0, 1, 0, 0, 1, 0]
    assert found["observed"] == [None] * 8
    # Under the uniform prior every count is as likely as another.
    assert found["mean"][0] == pytest.approx(6 / 102)
    assert (found["lower"][7], found["upper"][7]) == pytest.approx(
        (stats.beta.ppf(0.025, 21, 131), stats.beta.ppf(0.975, 31, 121))
    )


def test_where_zeros_are_shown_a_hidden_count_is_not_one():
    found = outof.rates(pd.DataFrame({"ward": ["A", "B"], "k": ["0", "*"], "n": 50}), **OPTIONS, hidden=11)
    assert found["count"].tolist() == [0, 1]
    assert "from 1 to 10 out of 50" in summary_of(found).answer.findings[0]


def test_a_hidden_count_is_flagged_only_if_all_that_it_could_be_would_be(tmp_path):
    table = pd.DataFrame({"ward": list("ABC"), "k": "<11", "n": [1000, 100, 12]})
    found = outof.rates(table, **OPTIONS, hidden=11, threshold=0.05)
    assert found.p_value[0] == pytest.approx(2 * stats.binom.cdf(10, 1000, 0.05))
    assert found.p_value[1:].tolist() == [1, 1]
    ratios = outof.rates(
        table.assign(e=table.n * 0.05), **OPTIONS, hidden=11, expected="e", expected_as="count"
    )
    assert ratios.ratio_upper[0] == pytest.approx(stats.beta.ppf(0.975, 11, 990) / 0.05)
    outof.write(ratios, tmp_path / "report.html")
    assert "0 to 10" in (tmp_path / "report.html").read_text("utf-8")


def test_a_group_that_is_published_only_when_high_is_not_flagged_for_that():
    table = pd.DataFrame({"ward": ["A", "B"], "k": ["11", "*"], "n": ["40", "N/A"]})
    assert outof.rates(table[:1], **OPTIONS, hidden=11, threshold=0.1).p_value[0] < 0.01
    assert outof.rates(table, **OPTIONS, hidden=11, threshold=0.1).p_value[0] == 1


@pytest.mark.parametrize("totals_too", [False, True])
def test_a_learned_prior_finds_the_true_centre(totals_too):
    covered, typical = with_hidden_counts(4, totals_too)
    assert covered >= 0.93
    assert typical == pytest.approx(0.1, abs=0.003)


def test_truncation_moves_the_centre_of_the_readmissions(data):
    table = outof.read(data / "cms-readmissions.csv")
    options = {
        **{"by": "Facility ID", "count": "Number of Readmissions", "total": "Number of Discharges"},
        **{"expected": "Expected Readmission Rate", "expected_as": "percent", "prior": "learn"},
        "keep": {"Measure Name": "READM-30-CABG-HRRP"},
    }
    results = (
        outof.rates(table, **options, **more).to_pandas() for more in ({"missing": "skip"}, {"hidden": 11})
    )
    centres = [(found.prior_mean * found.total / found.expected).mean() for found in results]
    assert centres == pytest.approx([1.06, 0.97], abs=0.005)


def test_fractional_counts(frame, cells):
    table = frame(ward=list("AAB"), k=[2.25, 1.0, 7.5], n=[10.5, 20.0, 30.0])
    with pytest.raises(InputError, match="fractional=True"):
        outof.rates(table, **OPTIONS)
    found = outof.rates(table, **OPTIONS, fractional=True)
    assert cells(found, "count", "total") == {"count": [3.25, 7.5], "total": [30.5, 30]}
    assert cells(found)["upper"][0] == pytest.approx(stats.beta.ppf(0.975, 4.25, 28.25))
    assert cells(outof.rates(table, **OPTIONS, fractional=True, previous=found))["count"] == [6.5, 15]
    with pytest.raises(InputError, match=r'"k" is 2\.5 but "n" is 2'):
        outof.rates(frame(ward=["A"], k=[2.5], n=[2]), **OPTIONS, fractional=True)


def test_screening_coverage(data):
    path, options = data / "screening-coverage.csv", {"count": "numerator", "total": "denominator"}
    found, table = outof.rates(outof.read(path), **options, fractional=True), pd.read_csv(path)
    assert np.array(found["observed"]) == pytest.approx(table.numerator / table.denominator)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "hidden= says below which number"),
        ({"hidden": 11, "count": "typo"}, '"typo" is "1o"'),
        ({"hidden": True}, "such as 11"),
        ({"hidden": 11, "total": None, "failures": "n"}, "needs count= with total="),
        ({"hidden": 11, "adjust": "typo"}, "needs every count"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        outof.rates(pd.DataFrame({"ward": ["A"], "k": "<11", "typo": "1o", "n": 50}), **OPTIONS | options)


def test_hidden_counts_are_never_added_to_as_if_they_were_known():
    table = pd.DataFrame({"ward": ["A"], "k": "<11", "n": 50})
    with pytest.raises(InputError, match="was made with hidden="):
        outof.rates(table.assign(k=20), **OPTIONS, previous=outof.rates(table, **OPTIONS, hidden=11))
