import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import outof
from outof import InputError, Note, rates

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"by": "g", "count": "k", "total": "n"}
RNG = np.random.default_rng(6)
G, N = np.arange(24), RNG.integers(5, 400, 24)
K = RNG.binomial(N, RNG.beta(4, 36, 24))


@pytest.mark.parametrize("size", ["total", "exposure"])
def test_every_column_comes_from_one_posterior(frame, cells, size):
    with pytest.warns(Note, match="from 24 groups: typical rate .* worth .* outliers"):
        result = cells(
            rates(
                frame(g=G, k=K, n=N),
                by="g",
                count="k",
                **{size: "n"},
                prior="learn",
                threshold=0.1,
                forecast=50,
            )
        )
    belief = outof.posterior(K, **{size: N}, prior="learn")
    assert result["mean"] == pytest.approx(belief.mean())
    assert np.array([result["lower"], result["upper"]]) == pytest.approx(np.array(belief.interval()))
    assert result["p_above"] == pytest.approx(belief.sf(0.1))
    assert result["next_upper"] == belief.predict(50).interval()[1].tolist()
    assert {"prior_mean", "prior_strength"} <= set(result)


def test_each_level_has_its_own_prior_and_ranks(frame, cells):
    table = frame(g=G, k=K, n=N, s=["x"] * 12 + [None] * 12)
    with pytest.warns(Note, match='"s" is blank: typical.*\\.? rank=True needs one'):
        result = cells(rates(table, **COUNTS, within="s", rank=True))
    for part in (slice(12), slice(12, None)):
        mean = outof.posterior(K[part], N[part], prior="learn").mean()
        assert result["mean"][part] == pytest.approx(mean, abs=0.01)
        assert result["rank"][part] == (np.argsort(np.argsort(-np.array(result["mean"][part]))) + 1).tolist()
    assert all(
        map(
            lambda *ranks: sorted(ranks) == list(ranks),
            *(result[f"rank{end}"] for end in ("_lower", "", "_upper")),
        )
    )


def test_a_lucky_small_group_does_not_rank_first():
    table = pa.table({"g": np.arange(26), "k": [*K, 1, 300], "n": [*N, 1, 1000]})
    assert rates(table, **COUNTS, rank=True)["rank"][25].as_py() == 1


def test_size_moves_no_estimate_or_rank_unless_that_is_asked_for():
    total = np.append(np.geomspace(20, 3000, 200).astype(int), [3, 198])
    count = np.append(np.random.default_rng(7).binomial(total[:-2], 0.6 * total[:-2] ** -0.35), [0, 32])
    table = pa.table({"g": np.arange(202), "k": count, "n": total})
    with pytest.warns(Note, match=r"At twice the size, a group's odds are 0\.7\d times as high.*trend=True"):
        none, many = rates(table, **COUNTS, rank=True)["rank"].to_pylist()[-2:]
    assert many < none
    none, many = rates(table, **COUNTS, rank=True, trend=True)["rank"].to_pylist()[-2:]
    assert none < many


def test_hidden_small_counts_do_not_accuse_small_hospitals(data):
    result = (
        rates(
            outof.read(data / "cms-readmissions.csv"),
            by="Facility ID",
            count="Number of Readmissions",
            total="Number of Discharges",
            expected="Expected Readmission Rate",
            expected_as="percent",
            keep={"Measure Name": "READM-30-CABG-HRRP"},
            missing="skip",
            prior="learn",
        )
        .to_pandas()
        .dropna(subset="ratio")
    )
    assert len(result) == 383
    assert (result.ratio_lower > 1).sum() <= 6
    assert result.ratio[(result["count"] == 11) & (result.expected >= 11)].max() < 1.06


def test_batters_are_ranked_and_predicted_by_their_own_record(data):
    seasons = pd.read_csv(data / "batting.csv.gz").groupby(["yearID", "playerID"]).sum()
    for year in (2014, 2015, 2016):
        season = seasons.loc[year].reset_index()
        options = {"by": "playerID", "count": "H", "total": "AB", "rank": True}
        default = rates(season, **options).set_index("playerID")
        assert default.total[default["rank"] <= 10].min() >= 30
        assert (default["mean"] <= default.prior_mean * (1 + 1e-12))[default["count"] == 0].all()
        if year < 2016:
            textbook = rates(season, **options, trend=False, outliers=False).set_index("playerID")
            after = seasons.loc[year + 1]
            errors = [
                ((after.H - each["mean"] * after.AB) ** 2 / after.AB).sum() for each in (default, textbook)
            ]
            assert errors[0] <= errors[1]


def test_with_case_mix_the_ratio_is_shrunk_and_ranked(cells):
    risk = np.linspace(0.05, 0.2, 24)
    table = pa.table({"g": G, "k": K, "n": N, "e": risk})
    result = cells(rates(table, **COUNTS, expected="e", expected_as="rate", rank=True))
    assert result["ratio"] == pytest.approx(result["mean"] / risk)
    assert np.std(result["ratio"]) < np.std(K / N / risk)
    assert np.argsort(result["rank"]).tolist() == np.argsort(result["ratio"])[::-1].tolist()


def test_a_prior_from_history(frame, cells):
    prior = outof.learn_prior(K, N)
    result = cells(rates(frame(g=["a"], k=[3], n=[10]), **COUNTS, prior=prior, side="upper"))
    assert result["upper"] == pytest.approx([outof.posterior(3, 10, prior=prior).ppf(0.95)], rel=1e-4)
    with pytest.raises(InputError, match="learned from counts out of totals"):
        rates(frame(k=[3], n=[10]), count="k", exposure="n", prior=prior)


def test_previous_is_learned_from_as_one_table(frame, cells):
    table = frame(g=G, k=K, n=N)
    both = rates(table, **COUNTS, prior="learn", previous=rates(table, **COUNTS, rank=True))
    assert cells(both)["mean"] == pytest.approx(outof.posterior(2 * K, 2 * N, prior="learn").mean())


@pytest.mark.parametrize("size", ["total", "exposure"])
def test_levels_without_cases(frame, cells, size):
    table = frame(g=list("abcd"), s=list("wxyy"), k=[None, 0, 1, 5], n=[None, 0, 10, 20])
    result = cells(rates(table, by="g", count="k", **{size: "n"}, within="s", rank=True, threshold="rest"))
    assert [mean is None for mean in result["mean"]] == [True, False, False, False]
    assert result["rank"] == [None, None, 2, 1]


def test_an_empty_table(frame, cells):
    nothing = pa.array([], pa.int64())
    table = frame(g=nothing, s=nothing, k=nothing, n=nothing, e=nothing)
    result = rates(table, **COUNTS, within="s", rank=True, threshold="rest", expected="e", forecast=5)
    assert cells(result)["rank"] == []


def test_the_textbook_model_on_the_rat_tumours(data):
    table = outof.read(data / "rat-tumors.csv")
    result = rates(table, count="y", total="K", prior="learn", trend=False, outliers=False).to_pylist()[-1]
    assert (result["count"], result["total"]) == (4, 14)
    assert [result[name] for name in ("mean", "lower", "upper")] == pytest.approx(
        [0.2105, 0.0865, 0.3775], abs=0.002
    )
