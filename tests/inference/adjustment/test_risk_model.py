import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from statsmodels.discrete.conditional_models import ConditionalLogit

from outof.inference.adjustment import design
from outof.inference.adjustment.diagnostics import diagnose
from outof.inference.adjustment.regression import Outcomes
from outof.inference.adjustment.risk_model import Cases, fit_risk_model
from outof.inference.adjustment.terms import Category


def cases_of(events, factors, group, size=None, exposure=False):
    size = np.ones(len(events)) if size is None else size
    outcomes = Outcomes(np.asarray(events, float), np.asarray(size, float), exposure)
    return Cases(outcomes, factors, group, np.zeros(group.max() + 1, int))


def figures(model):
    """The estimates, and their standard errors."""
    return np.array([effect[3:] for effect in model.effects()]).T


@pytest.mark.parametrize("exposure", [False, True])
def test_estimates_and_errors_are_those_of_statsmodels(exposure):
    rng = np.random.default_rng(1)
    group, level, sex = (
        rng.integers(6, size=900),
        rng.choice(3, 900, p=[0.5, 0.3, 0.2]),
        np.arange(900) % 3 // 2,
    )
    x, size = rng.normal(group / 3, 2), rng.integers(20, 80, 900)
    score = -2 + 0.3 * x + 0.5 * level - 0.4 * sex + group / 5
    events = rng.poisson(size * np.exp(score)) if exposure else rng.binomial(size, special.expit(score))
    matrix = np.column_stack([x, level == 1, level == 2, sex, np.eye(6)[group]])
    if exposure:
        peer = sm.GLM(events, matrix, sm.families.Poisson(), exposure=size).fit()
    else:
        peer = sm.GLM(np.column_stack([events, size - events]), matrix, sm.families.Binomial()).fit()
    cases = cases_of(events, [x, Category(level, 3), Category(sex, 2)], group, size, exposure)
    model, expected = fit_risk_model(cases, curves=False)
    assert figures(model)[0] == pytest.approx(peer.params[:4], rel=1e-3)
    assert figures(model)[1] == pytest.approx(peer.bse[:4], rel=1e-3)
    assert expected.rate @ size == pytest.approx(events.sum(), rel=1e-10)


def test_the_surgeons_own_effects_lower_the_slope(data):
    """With the surgeons' effects, R's glm gives 0.072600, and lme4 0.073521 with an error of 0.004196."""
    table = pd.read_csv(data / "surgeons.csv")
    died, score, surgeon = (
        (table.status == 1) & (table.time <= 30),
        table.Parsonnet.to_numpy(float),
        table.surgeon.to_numpy() - 1,
    )
    (slope,), (error,) = figures(fit_risk_model(cases_of(died, [score], surgeon), curves=False)[0])
    (pooled,), _ = figures(fit_risk_model(cases_of(died, [score], 0 * surgeon), curves=False)[0])
    assert (slope, pooled) == pytest.approx((0.0726, 0.0759), abs=5e-5)
    assert abs(slope - 0.073521) < error / 4
    assert error == pytest.approx(0.004196, rel=0.01)


def test_groups_of_five_give_the_conditional_estimate():
    rng, group = np.random.default_rng(2), np.repeat(np.arange(300), 5)
    x = rng.normal(size=1500)
    events = rng.random(1500) < special.expit(x + rng.normal(size=300)[group])
    mixed = np.isin(np.bincount(group, events), [1, 2, 3, 4])[group]
    (exact,) = ConditionalLogit(events[mixed].astype(int), x[mixed, None], groups=group[mixed]).fit().params
    # Plain maximum likelihood is a third too high here.
    assert figures(fit_risk_model(cases_of(events, [x], group), curves=False)[0])[0] == pytest.approx(
        exact, rel=0.06
    )


def test_a_bad_group_with_sick_cases_does_not_steepen_the_slope():
    rng, group = np.random.default_rng(3), np.repeat(np.arange(4), 5000)
    x = rng.normal(2.0 * (group == 0))
    events = rng.random(len(x)) < special.expit(-3 + 0.5 * x + 1.2 * (group == 0))
    assert figures(fit_risk_model(cases_of(events, [x], group), curves=False)[0])[0] == pytest.approx(
        0.5, abs=0.05
    )


def test_only_the_bent_number_gets_a_curve_and_it_follows_the_risk():
    rng = np.random.default_rng(4)
    straight, bent = rng.normal(size=(2, 30_000))
    risk = special.expit(-2.5 + 0.5 * straight + 0.4 * bent**2)
    model, expected = fit_risk_model(
        cases_of(rng.random(30_000) < risk, [straight, bent], np.arange(30_000) % 9)
    )
    assert model.curved.tolist() == [False, True]
    assert np.abs(expected.rate - risk).mean() < 0.008
    for effect in model.effects()[1:]:
        assert effect.estimate == pytest.approx(
            0.4 * (effect.value**2 - effect.base**2), abs=3 * effect.error + 0.03
        )


def test_equal_cases_give_one_answer_whether_or_not_they_share_a_row():
    rng = np.random.default_rng(5)
    rows = pd.DataFrame({"x": rng.integers(40, size=6000) * 1.0, "group": rng.integers(5, size=6000)})
    rows["event"] = rng.random(6000) < special.expit((rows.x - 20) ** 2 / 150 - 2)
    pooled = rows.groupby(["x", "group"]).event.agg(["sum", "size"]).reset_index()
    apart = fit_risk_model(cases_of(rows.event, [rows.x.to_numpy()], rows.group.to_numpy()))
    together = fit_risk_model(
        cases_of(pooled["sum"], [pooled.x.to_numpy()], pooled.group.to_numpy(), pooled["size"])
    )
    assert figures(together[0]) == pytest.approx(figures(apart[0]), rel=1e-8)
    assert together[1].doubt == pytest.approx(apart[1].doubt, rel=1e-6)


def test_the_products_are_those_of_the_whole_matrix_however_it_is_cut(monkeypatch):
    for name, value in (("_CHUNK_CELLS", 1), ("_FEWEST_ROWS", 7), ("_BLOCK_CELLS", 20)):
        monkeypatch.setattr(design, name, value)
    rng, starts = np.random.default_rng(6), np.array([0, 1, 30, 37, 38, 60])
    first, second, numbers = rng.integers(3, size=60), rng.integers(2, size=60), rng.normal(size=(2, 60))
    cut = design.Design(starts, [first, second], [3, 2], numbers, np.array([1]), np.array([0.2]))
    whole = np.column_stack([np.eye(3)[first], np.eye(2)[second], numbers.T, np.maximum(numbers[1] - 0.2, 0)])
    weight, groups = rng.random(60), np.repeat(np.eye(5), np.diff(starts), axis=0)
    centred = whole - groups @ ((groups.T * weight) @ whole / (groups.T @ weight)[:, None])
    information, (slope,) = cut.products(weight, [numbers[0]])
    assert information == pytest.approx((centred.T * weight) @ centred)
    assert slope == pytest.approx(numbers[0] @ whole)
    assert cut.times(np.arange(8.0)) == pytest.approx(whole @ np.arange(8.0))


def test_the_doubt_is_the_variance_of_the_expected_count():
    rng, group = np.random.default_rng(7), np.repeat(np.arange(3), 400)
    x = rng.normal(2.0 * (group == 0))
    new, risk = cases_of(np.zeros(1200), [x + 1], group), special.expit(-2 + 0.5 * x)
    found = [
        fit_risk_model(cases_of(rng.random(1200) < risk, [x], group), curves=False)[0].expect(new)
        for _ in range(200)
    ]
    spread = np.var([each.rate[:400].sum() for each in found])
    assert np.mean([each.doubt[0] for each in found]) == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize("seed", range(40))
def test_awkward_tables_are_fitted_and_add_up_in_each_stratum(seed):
    """With separation, repeated columns, heavy tails, blanks, lone cases and billions of them."""
    rng = np.random.default_rng(seed)
    rows, exposure = rng.choice([3, 30, 300]), bool(seed % 2)
    group = np.unique(rng.integers(rng.choice([1, 5, rows]), size=rows), return_inverse=True)[1]
    kinds = (
        rng.normal(size=rows),
        rng.standard_cauchy(rows),
        rng.lognormal(0, 4, rows),
        rng.choice([0, 1, np.nan], rows),
    )
    numbers = [kinds[at] for at in rng.integers(4, size=3)]
    score = sum(rng.choice([0, 1, 20]) * np.tanh(np.nan_to_num(x)) for x in numbers) - rng.choice([0, 4])
    size = np.ceil(rng.lognormal(rng.choice([-9, 3, 18]), 1, rows))
    events = rng.binomial(size.astype(int), special.expit(score))
    cases = cases_of(events, [*numbers, Category(rng.integers(10, size=rows), 10)], group, size, exposure)
    strata = np.arange(group.max() + 1) % 2
    rate, doubt = fit_risk_model(cases._replace(strata=strata))[1]
    assert np.bincount(strata[group], rate * size) == pytest.approx(
        np.bincount(strata[group], events), rel=1e-8, abs=1e-6
    )
    assert np.isfinite(doubt).all()


def test_the_c_statistic_is_mann_and_whitneys():
    rng = np.random.default_rng(8)
    risk = rng.beta(1, 6, 5000).round(2) + 0.001
    events = rng.random(5000) < risk
    found = diagnose(Outcomes(events * 1.0, np.ones(5000), False), risk)
    pairs = events.sum() * (~events).sum()
    assert found.discrimination == pytest.approx(
        stats.mannwhitneyu(risk[events], risk[~events]).statistic / pairs
    )
    assert (found.events.sum(), found.expected.sum()) == pytest.approx((events.sum(), risk.sum()))
    assert (np.diff(found.expected / found.size) > 0).all()
