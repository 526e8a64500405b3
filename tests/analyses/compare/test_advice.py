"""One look, several outcomes, archives, and the advice."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep

import outof
from outof.analyses.summaries import summary_of

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")

COUNTS = {"arm": "arm", "count": "k", "total": "n"}
ARCHIVE = {"arm": "arm", "by": "test", "count": "clicks", "total": "impressions"}


def pairs(k, n):
    test, arm = np.indices(np.shape(k)).reshape(2, -1)
    return pd.DataFrame({"test": test, "arm": arm, "k": np.ravel(k), "n": np.ravel(n)})


def archive(tests, seed):
    """Most changes do nothing, and a few do much. Also each one's true log ratio."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, rng.choice([0.01, 0.3], tests, p=[0.7, 0.3]))
    n = np.full((tests, 2), 3000)
    return pairs(rng.binomial(n, 0.02 * np.exp(np.outer(truth, [-0.5, 0.5]))), n), truth


def advice(k, n, **options):
    table = pd.DataFrame({"arm": list("abcde")[: len(k)], "k": k, "n": n})
    return summary_of(outof.compare(table, **COUNTS, **options))


def test_p_values_are_mid_p():
    rng = np.random.default_rng(0)
    n = np.exp(rng.uniform(0, 13, (300, 2))).astype(int)
    k = rng.binomial(n, rng.beta(0.5, 1, (300, 1)) * rng.uniform(0.9, 1, (300, 2)))
    exact = stats.hypergeom(n.sum(axis=1), k.sum(axis=1), n[:, 0])
    tail = np.minimum(exact.cdf(k[:, 0]), exact.sf(k[:, 0] - 1)) - exact.pmf(k[:, 0]) / 2
    found = outof.compare(pairs(k, n), by="test", allow_totals=True, **COUNTS)[1::2]
    assert found["p_value"].to_numpy() == pytest.approx(2 * tail, rel=1e-6, abs=1e-250)
    assert found["q_value"].to_numpy() == pytest.approx(stats.false_discovery_control(found["p_value"]))


@pytest.mark.parametrize("k", [[0, 7], [30, 12], [300, 290]])
def test_an_exposures_p_value_is_the_conditional_mid_p(k):
    table, exact = pd.DataFrame({"arm": [0, 1], "k": k, "t": [3.5, 2.5]}), stats.binom(sum(k), 3.5 / 6)
    tail = min(exact.cdf(k[0]), exact.sf(k[0] - 1)) - exact.pmf(k[0]) / 2
    assert outof.compare(table, arm="arm", count="k", exposure="t")["p_value"][1] == pytest.approx(2 * tail)


def test_limits_are_near_the_score_intervals():
    found = outof.compare(pairs([[340, 391]], [[7000, 7100]]), **COUNTS).iloc[1]
    gap, ratio = (
        confint_proportions_2indep(391, 7100, 340, 7000, "score", kind) for kind in ("diff", "ratio")
    )
    assert [found.difference_lower, found.difference_upper] == pytest.approx(gap, abs=2e-5)
    assert [found.lift_lower + 1, found.lift_upper + 1] == pytest.approx(ratio, abs=1e-3)


@pytest.mark.parametrize(("fdr", "method"), [(None, "holm"), (0.05, "fdr_bh")])
def test_final_verdicts_share_one_error_rate(fdr, method):
    table, truth = archive(300, 0)
    final, anytime = (
        outof.compare(table, by="test", final=is_final, fdr=fdr, **COUNTS)[1::2] for is_final in (True, False)
    )
    decided, early = (each["verdict"].to_numpy() != "undecided" for each in (final, anytime))
    assert decided.tolist() == multipletests(final["p_value"], 0.05, method)[0].tolist()
    assert 0 < early.sum() < decided.sum()
    assert ((anytime["verdict"] == "better than control") == (truth > 0))[early].all()


def test_cookie_cats_is_decided_by_one_look(data):
    table, outcomes = pd.read_csv(data / "cookie-cats.csv.gz"), ["retention_1", "retention_7"]
    waiting = summary_of(outof.compare(table, arm="version", outcome="retention_7"))
    assert waiting.headline.startswith("Wait")
    assert "“final”, which gives 1 verdict" in waiting.answer.meaning
    ended = outof.compare(table, arm="version", outcome=outcomes, final=True)
    assert ended["p_value"][3] == pytest.approx(0.0016, abs=5e-5)
    assert summary_of(ended).headline == "Keep gate_30: gate_40 is worse on retention_7"


def test_several_outcomes_on_every_engine_and_added_to(frame, cells):
    rows = {"arm": ["a", "b"] * 200, "x": [0, 1, 0, 1, 1, 1, 0, 0] * 50, "y": [1, 0, 1, 0, 0, 0, 1, 1] * 50}
    options = {"arm": "arm", "outcome": ["y", "x"]}
    result = outof.compare(frame(**rows), **options)
    found = cells(result)
    assert (found["metric"], found["count"]) == (list("xxyy"), [50, 150, 150, 50])
    assert summary_of(result).headline == "Weigh it up: b is better than a on x, but worse on y"
    assert cells(outof.compare(frame(**rows), previous=result, **options))["count"] == [100, 300, 300, 100]


def test_equal_rates_have_no_lift_whatever_their_sizes():
    found = outof.compare(pairs([[100, 1]], [[50_000, 500]]), **COUNTS)
    assert (found["lift"][1], found["mean"].tolist()) == (0, [0.002, 0.002])
    assert found["p_better"][1] == pytest.approx(0.5, abs=0.01)


def test_a_learned_prior_lifts_the_winners_curse_and_can_be_kept():
    table, truth = archive(3000, 1)
    raw, shrunk = (outof.compare(table, by="test", prior=prior, **COUNTS) for prior in (None, "learn"))
    wins = ((raw["p_value"] < 0.1) & (raw["lift"] > 0))[1::2].to_numpy()
    claims = [np.log1p(each["lift"][1::2][wins]).sum() / truth[wins].sum() for each in (raw, shrunk)]
    assert claims[0] > 1.5
    assert claims[1] == pytest.approx(1, abs=0.1)
    lower, upper = (np.log1p(shrunk[name][1::2]) for name in ("lift_lower", "lift_upper"))
    assert ((lower < truth) & (truth < upper)).mean() > 0.93
    (text,) = (note.fields["prior"] for note in outof.about(shrunk).notes if note.code == "learned_lifts")
    for kept in (shrunk, text):
        found = outof.compare(table[:2], prior=kept, **COUNTS)
        assert found["lift"][1] == pytest.approx(shrunk["lift"][1])
        assert found["lift"][1] == pytest.approx(found["mean"][1] / found["mean"][0] - 1)


def test_the_upworthy_archive(data):
    table = pd.read_csv(data / "upworthy.csv.gz")
    size = table["impressions"] // 2
    half = np.random.default_rng(0).hypergeometric(
        table["clicks"], table["impressions"] - table["clicks"], size
    )
    first = outof.compare(table.assign(clicks=half, impressions=size), prior="learn", **ARCHIVE)
    rate = (table["clicks"] - half) / (table["impressions"] - size)
    delivered, wins = rate - rate.groupby(table["test"]).transform("first"), first["p_better"] > 0.95
    assert first["difference"][wins].sum() / delivered[wins].sum() == pytest.approx(1, abs=0.1)
    verdicts = outof.compare(table, final=True, fdr=0.05, **ARCHIVE)["verdict"]
    assert verdicts.str.endswith("than control").sum() >= 950


@pytest.mark.parametrize(
    ("k", "options", "headline"),
    [
        ([500, 700], {}, "Ship b: it is better than a"),
        ([500, 700], {"better": "lower"}, "Keep a: b is worse"),
        ([500, 300, 250], {}, "Keep a: every other arm is worse"),
        ([500, 540], {}, "Wait: no verdict yet on b against a"),
        ([500, 540], {"final": True}, "Keep a: b is not shown to be better"),
        ([500, 700, 300, 710, 800], {}, "Ship e: it is better than a"),
    ],
)
def test_the_headline_says_what_to_do(k, options, headline):
    assert advice(k, 10_000, **options).headline == headline


def test_the_best_arm_comes_first():
    summary = advice([500, 700, 300, 710, 800], 10_000)
    assert summary.order.first(5).tolist() == [4, 3, 1, 0, 2]
    assert summary.answer.findings[0].startswith("e is better than a")


def test_the_wait_is_what_a_verdict_takes():
    words = advice([500, 550], 10_000).answer.meaning
    assert " more n, after 20,000 so far" in words
    assert "If you must decide now, choose b" in words
    more = int(words.split("about ")[1].split()[0].replace(",", ""))
    for share, start in ((0.93, "Wait"), (1.07, "Ship")):
        n = round(share * (10_000 + more / 2))
        assert advice([round(0.05 * n), round(0.055 * n)], n).headline.startswith(start)
    assert "choose a:" in advice([100, 1], [50_000, 500]).answer.meaning
    assert "so close" in advice([500, 500], 10_000).answer.meaning


@pytest.mark.parametrize("final", [False, True])
def test_the_chart_claims_repeated_checks_only_for_the_sequential_test(final):
    chart = advice([500, 540], 10_000, final=final).charts.named["lifts"]()
    assert ("repeated checks" in chart.about) == (not final)
