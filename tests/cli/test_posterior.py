import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from outof import Beta
from outof.cli.terminal_density import draw_density
from outof.views.formatting import Scale


@pytest.fixture
def steps(run):
    def rows(line):
        result = run(f"posterior {line}")
        assert result.exit_code == 0, result.stderr
        return list(csv.DictReader(io.StringIO(result.stdout)))

    return rows


def numbers(row, *names):
    return [float(row[name]) for name in names]


@pytest.mark.parametrize("counts", ["3/10", "3 of 10", "3 out of 10"])
def test_one_count(steps, counts):
    [row], belief = steps(f"{counts} --prior 20,20 --level 0.9"), stats.beta(23, 27)
    expected = [0.46, belief.median(), 22 / 48, *belief.interval(0.9)]
    assert numbers(row, "mean", "median", "mode", "lower", "upper") == pytest.approx(expected, rel=1e-13)
    assert np.ptp(belief.pdf(numbers(row, "shortest_lower", "shortest_upper"))) < 1e-9


def test_no_cases_give_the_prior(steps):
    [row] = steps("0/0")
    assert (row["observed"], row["mean"]) == ("", "0.5")


def test_counts_update_in_turn(steps):
    found = [numbers(row, "count", "total", "alpha", "beta") for row in steps("3/10 320/1,900")]
    assert found == [[3, 10, 4, 8], [323, 1910, 324, 1588]]


def test_the_method_sets_only_the_main_limits(steps):
    [row] = steps("81/263 --method wilson")
    assert numbers(row, "lower", "upper") == pytest.approx([0.2553, 0.3662], abs=5e-5)
    assert float(row["equal_tailed_upper"]) == pytest.approx(stats.beta(82, 183).ppf(0.975))


@pytest.mark.parametrize(("count", "total", "safe"), [(1, 100, "false"), (400, 1000, "true")])
def test_the_gaussian_shortcut(steps, count, total, safe):
    [row], belief = steps(f"{count}/{total}"), stats.beta(count + 1, total - count + 1)
    x = np.linspace(0, 1, 100_001)
    error = np.abs(belief.cdf(x) - stats.norm(belief.mean(), belief.std()).cdf(x)).max()
    assert (float(row["gaussian_error"]), row["gaussian_safe"]) == (pytest.approx(error, rel=1e-2), safe)


@pytest.mark.parametrize(
    ("odds", "bet", "gain"), [("1:1", "below", 0.5), ("3:1", "neither", 0), ("'7 to 1'", "above", 1)]
)
def test_the_bet(steps, odds, bet, gain):
    # Beta(1, 2) lies above one half with a chance of one in four.
    [row] = steps(f"0/1 --threshold 50% --odds {odds}")
    assert numbers(row, "p_above", "p_below", "expected_gain") == pytest.approx([0.25, 0.75, gain])
    assert row["bet"] == bet


def test_a_forecast(steps):
    [row] = steps("3/10 --forecast 1,200")
    assert (int(row["next_lower"]), int(row["next_upper"])) == stats.betabinom(1200, 4, 8).interval(0.95)


@pytest.mark.parametrize("counts", ["7/2.5 --exposure", "7 --exposure 2.5", "3/1 4/1.5 --exposure"])
def test_events_per_exposure(steps, counts):
    row, belief = steps(f"{counts} --prior 2,0.5 --threshold 4")[-1], stats.gamma(9, scale=1 / 3)
    assert numbers(row, "exposure", "lower", "upper", "p_above") == pytest.approx(
        [2.5, *belief.interval(0.95), belief.sf(4)]
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("11/10", "swapped"),
        ("1/100 11/10", "swapped"),
        ("0.3", "as in 3/10"),
        ("3/12.5", "--exposure"),
        ("3/0 --exposure", "need some exposure"),
        ("0/5 --prior haldane", "no posterior"),
        ("3/10 --prior nan,1", "prior is"),
        ("3/10 --threshold 50", "from 0 to 1"),
        ("3/10 --threshold nan", "not a rate"),
        ("3/10 --odds 3:1", "needs --threshold"),
        ("3/10 --threshold 0.5 --odds 0:1", "not odds"),
        ("3/10 --forecast 2.5", "not a whole number"),
    ],
)
def test_refusals(run, line, message):
    result = run(f"posterior {line}")
    assert (result.exit_code in (1, 2), result.stdout) == (True, "")
    assert message in result.stderr


def test_the_terminal_shows_every_part(on_terminal):
    drawn = on_terminal("posterior 3/10 32/90 --threshold 0.5 --odds 3:1 --forecast 200", width=60)
    text = " ".join(drawn.split())
    parts = ["Beta(4, 8) 33.3% 10.9% to 61.0%", "Beta(36, 66)", "(mode) 35.0%", "█", "wins 3 or loses 1"]
    assert [part for part in [*parts, "Bet on below", "in the next 200"] if part not in text] == []
    assert max(map(len, drawn.splitlines())) <= 60


def test_the_terminal_opens_with_the_answer_and_why_it_is_not_the_observed_rate(on_terminal):
    opening = " ".join(on_terminal("posterior 3/10").split("\n\n")[0].split())
    lower, upper = stats.beta(4, 8).interval(0.95)
    assert f"The rate is about 33.3% (95% interval: {lower:.1%} to {upper:.1%})." in opening
    assert "differs from the observed 30.0% because the prior" in opening


def picture(alpha, beta):
    belief = Beta(alpha, beta)
    return draw_density(belief, belief.interval(), "95%", Scale(1), 61)


def test_a_spike_is_drawn_by_its_probability():
    lines = picture(0.05, 0.05)
    assert lines[0][1:-1].isspace()
    assert f"first column alone holds {stats.beta(0.05, 0.05).cdf(1 / 61):.1%}" in lines[-2]


@settings(max_examples=30)
@given(st.floats(0.3, 11), st.floats(0.3, 11))
def test_the_peak_and_the_bracket_stand_where_the_axis_says(log_alpha, log_beta):
    alpha, beta = 10**log_alpha, 10**log_beta
    alpha, beta = min(alpha, beta), max(alpha, beta)
    lines = picture(alpha, beta)
    start, *_, stop = (float(label[:-1]) / 100 for label in lines[7].split())

    def column(rate):
        return (rate - start) / (stop - start) * 61

    assert lines[0][int(column((alpha - 1) / (alpha + beta - 2)))] != " "
    belief = stats.beta(alpha, beta)
    for end, below in (len(lines[8]) - len(lines[8].lstrip()), 0.025), (len(lines[8]) - 1, 0.975):
        before, after = belief.cdf(start + (stop - start) * np.array([end - 0.01, end + 1.01]) / 61)
        assert before <= below <= after
