import numpy as np
import pandas as pd
import pytest
from adjustment_simulations import with_case_mix
from click.testing import CliRunner
from scipy import special

import outof
from outof import InputError
from outof.analyses.summaries import summary_of
from outof.cli import commands

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
OPTIONS = {"by": "hospital", "outcome": "died", "adjust": ["age", "sex"]}
LUNG = {"by": "county", "count": "cases", "exposure": "population"}
BANDS = pd.DataFrame(
    {
        "town": list("AABB"),
        "age": ["0-64", "65+"] * 2,
        "deaths": [9, 20, 2, 120],
        "people": [9000, 1000, 2000, 4000],
    }
)
TOWNS = {"by": "town", "count": "deaths", "exposure": "people", "adjust": "age"}


@pytest.fixture(scope="module")
def patients():
    """A's are the oldest, and B doubles the odds."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"hospital": rng.choice(list("ABCDEFGH"), 6000), "sex": rng.choice(["f", "m"], 6000)}
    )
    table["age"] = rng.normal(60 + 15 * (table.hospital == "A"), 10).round()
    table["surgery"] = rng.choice(["bypass", "valve"], 6000)
    score = -2.6 + 0.06 * (table.age - 60) + 0.4 * (table.sex == "m") + 0.8 * (table.hospital == "B")
    return table.assign(died=rng.random(6000) < special.expit(score))


def codes(result):
    return [note.code for note in outof.about(result).notes]


def test_the_bad_hospital_is_flagged_and_the_one_with_old_patients_is_not(patients):
    raw = outof.rates(patients, by="hospital", outcome="died", threshold="rest")
    found = outof.rates(patients, **OPTIONS)
    assert raw.hospital[raw.flag == "above"].tolist() == ["A", "B"]
    assert found.hospital[found.flag == "above"].tolist() == ["B"]
    assert found.expected.sum() == pytest.approx(patients.died.sum())
    for end in ("", "_lower", "_upper"):
        assert found[f"adjusted{end}"].tolist() == pytest.approx(found[f"ratio{end}"] * patients.died.mean())
    assert found[["lower", "upper"]].equals(raw[["lower", "upper"]])
    ranked = outof.rates(patients, **OPTIONS, rank=True)
    assert ranked.hospital[ranked["rank"] == 1].item() == "B"


def test_about_and_the_report_show_the_model(patients, tmp_path):
    result = outof.rates(patients.replace({"sex": {"m": "<b>m"}}), **OPTIONS)
    model = outof.about(result).model.case_mix
    age, sex = model.odds_ratios.to_pylist()
    assert age["lower"] < np.exp(0.06) < age["upper"]
    assert sex["lower"] < np.exp(0.4 if sex["comparison"] == "<b>m against f" else -0.4) < sex["upper"]
    assert sum(model.calibration["count"].to_pylist()) == patients.died.sum()
    outof.write(result, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in ("odds ratios", "calibration", f"c-statistic is {model.discrimination:.3f}"):
        assert words in page
    assert "<b>m" not in page


@pytest.mark.parametrize("more", [{}, {"indirect": True}, {"adjust": "age", "standard": "who"}])
def test_every_engine_gives_one_answer(patients, frame, cells, more):
    found = cells(outof.rates(frame(**patients[::-1]), **OPTIONS | more))
    as_text = outof.rates(patients.astype(str), **OPTIONS | more)
    for name in ("expected", "adjusted_upper", "p_value"):
        assert np.array(found[name], float) == pytest.approx(as_text[name].to_numpy(), rel=1e-7, nan_ok=True)


@pytest.mark.parametrize("curve", ["U-shaped", "logarithmic"])
def test_case_mix_alone_seldom_raises_a_flag(curve):
    flagged, covered, giant = with_case_mix(curve, 3000, 12, tables=40, giant=True)
    assert flagged <= 0.05
    assert min(covered, giant) >= 0.93


def test_a_model_judges_later_rows_from_python_and_from_the_command(patients, tmp_path):
    old, new = patients[:3000], patients[3000:]
    model = outof.about(outof.rates(old, **OPTIONS)).model.case_mix
    assert model.predict(old).sum() == pytest.approx(old.died.sum())
    expected = new.assign(risk=model.predict(new)).groupby("hospital").risk.sum().tolist()
    assert outof.rates(new, **OPTIONS | {"adjust": model}).expected.tolist() == pytest.approx(expected)
    assert outof.rates(new, **OPTIONS, reference=old).expected.tolist() == pytest.approx(expected)
    for name, rows in (("old", old), ("new", new)):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    options = [
        "--by",
        "hospital",
        "--outcome",
        "died",
        "--adjust",
        "age,sex",
        "--reference",
        f"{tmp_path}/old.csv",
    ]
    for output in ("out.csv", "out.html"):
        done = CliRunner().invoke(
            commands, ["rates", f"{tmp_path}/new.csv", *options, "-o", f"{tmp_path}/{output}"]
        )
        assert done.exit_code == 0, done.output
    assert pd.read_csv(tmp_path / "out.csv").expected.tolist() == pytest.approx(expected)
    done = CliRunner().invoke(commands, ["rates", f"{tmp_path}/new.csv", *options, "-o", options[-1]])
    assert "one of the input files" in done.output
    assert tmp_path.name not in (tmp_path / "out.html").read_text("utf-8")


def test_monitor_judges_each_period_by_the_model(patients):
    table, timing = (
        patients.assign(week=np.arange(6000) // 200),
        {"by": "hospital", "outcome": "died", "date": "week"},
    )
    model = outof.about(outof.rates(patients, **OPTIONS)).model.case_mix
    wanted = outof.monitor(table.assign(risk=model.predict(table)), **timing, expected="risk")
    first = outof.monitor(table[:4000], **timing, adjust=model)
    options = timing | {"adjust": ["age", "sex"], "previous": first}
    found = outof.monitor(table[4000:], **options, reference=patients)
    for name in ("expected", "mean", "upper"):
        assert found[name].tolist() == pytest.approx(wanted[name])
    with pytest.raises(InputError, match="another model"):
        outof.monitor(table[4000:], **options, reference=patients[:3000])
    with pytest.raises(InputError, match="needs reference="):
        outof.monitor(table[4000:], **options)


def test_a_small_reference_widens_the_limits_and_new_labels_are_noted(patients):
    small, large = (outof.rates(patients, **OPTIONS, reference=rows) for rows in (patients[:300], patients))
    assert (small.ratio_upper / small.ratio_lower > 1.15 * large.ratio_upper / large.ratio_lower).all()
    assert "new_labels" in codes(outof.rates(patients.assign(sex="x"), **OPTIONS, reference=patients))


def test_each_stratum_has_its_own_level(patients):
    table = patients.assign(died=patients.died & (patients.surgery == "valve"))
    found = outof.rates(table, **OPTIONS, within="surgery", prior="learn")
    sums = found.groupby("surgery")[["count", "expected"]].sum()
    assert sums.expected.tolist() == pytest.approx(sums["count"].tolist())
    assert found["upper"][found.surgery == "bypass"].max() < 0.01


def test_a_thin_stratum_borrows_its_rates_without_its_groups_being_accused(patients):
    table = patients.assign(county=np.arange(6000) % 12)
    table = pd.concat(
        [table, patients[:60].assign(county=12, hospital=["Y", "Z"] * 30, died=np.arange(60) < 1)]
    )
    found = outof.rates(table, **OPTIONS, within="county", prior="learn").query("county == 12")
    assert (found["mean"] > 0.05).all()
    assert found.ratio.tolist() == pytest.approx([1, 1], abs=0.2)
    assert found.p_above.max() < 0.7


def test_an_adjusted_rate_of_a_common_outcome_mirrors_that_of_the_rare_one(patients):
    died, lived = (outof.rates(patients.assign(died=y), **OPTIONS) for y in (patients.died, ~patients.died))
    assert lived.adjusted.tolist() == pytest.approx(1 - died.adjusted)
    assert lived.adjusted_upper.tolist() == pytest.approx(1 - died.adjusted_lower)


def test_repeated_columns_blanks_and_rare_labels_keep_every_row(patients):
    plain, rng = outof.rates(patients, **OPTIONS), np.random.default_rng(2)
    table = patients.assign(
        months=patients.age * 12,
        ward=[f"w{n}" for n in rng.zipf(1.4, 6000) % 300],
        weight=rng.choice([50, 70, np.nan], 6000),
    )
    found = outof.rates(table, **OPTIONS | {"adjust": ["age", "months", "sex", "ward", "weight"]})
    assert found.expected.tolist() == pytest.approx(plain.expected, rel=0.02)
    assert found.total.sum() == 6000
    assert {"blank_traits", "undetermined_effects"} <= set(codes(found))


def test_a_column_that_gives_the_outcome_away_is_pointed_out(patients):
    with pytest.warns(outof.Note, match="nearly perfect"):
        found = outof.rates(patients.assign(age=patients.died * 1), **OPTIONS)
    assert found.ratio.tolist() == pytest.approx([1] * 8, abs=0.01)


def test_codes_are_labels_and_not_amounts(patients):
    table = patients.assign(dx_code=np.arange(6000) % 3 * 100)
    model = outof.about(outof.rates(table, **OPTIONS | {"adjust": "dx_code"})).model.case_mix
    assert model.odds_ratios["comparison"].to_pylist() == ["100 against 0", "200 against 0"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjust": "teaching"}, '"teaching" is the same for all the cases of each group'),
        ({"adjust": "name"}, "as ids do"),
        ({"adjust": "typed"}, r'row 0 .*"typed" is ">90", among numbers'),
        ({"adjust": "day"}, "holds dates"),
        ({"adjust": "died"}, "both outcome= and adjust="),
        ({"adjust": "name", "indirect": True}, "compared with themselves"),
        ({"by": None}, "adjust= needs by="),
        ({"adjust": None, "indirect": True}, "indirect= needs adjust="),
        ({"adjust": None, "standard": "who"}, "standard= needs adjust="),
        ({"expected": "age"}, "Leave out expected="),
        ({"weight": "age"}, "equal in weight"),
        ({"standard": "who"}, "by age alone"),
        ({"adjust": "sex", "standard": "who"}, '"f" is not an age'),
        ({"adjust": "sex", "standard": {"f": 1}}, '(?s)"sex" is "m".*no such band'),
        ({"adjust": "sex", "standard": {"f": 1, "m": -1}}, "from 0 up"),
        ({"standard": "usa"}, 'Give "pooled"'),
        ({"sensitivity": 0.9, "specificity": 0.9}, "for plain rates"),
        ({"per": 0}, "above 0"),
    ],
)
def test_refusals(patients, options, message):
    table = patients.assign(
        teaching=patients.hospital < "D",
        name=[f"p{n}" for n in range(6000)],
        typed=[">90", *patients.age[1:].astype(str)],
        day="2025-01-31",
    )
    with pytest.raises(InputError, match=message):
        outof.rates(table, **OPTIONS | options)


def test_indirect_and_direct_figures_by_hand(tmp_path):
    indirect = outof.rates(BANDS, **TOWNS, indirect=True)
    assert indirect.expected.tolist() == pytest.approx([9 + 28, 2 + 112])
    stated = pd.DataFrame({"Age": ["65 and over", "Under 65"], "n": [1, 3]})
    stated.to_csv(tmp_path / "standard.csv", index=False)
    for standard in ({"0-64": 75, "65+": 25}, stated, tmp_path / "standard.csv"):
        assert outof.rates(BANDS, **TOWNS, standard=standard, per=1000).adjusted.tolist() == pytest.approx(
            [5.75, 8.25]
        )
    european = outof.rates(BANDS, **TOWNS, standard="europe2013")
    assert european.adjusted[0] == pytest.approx(0.805 * 0.001 + 0.195 * 0.02)
    assert "standard_truncated" in codes(outof.rates(BANDS[1::2], **TOWNS, standard="who"))


def test_per_scales_every_rate_and_the_threshold_but_not_what_is_said():
    options = {"by": "town", "count": "deaths", "total": "people"}
    plain, scaled = (
        outof.rates(BANDS, **options, **more)
        for more in ({"threshold": 0.005}, {"threshold": 5, "per": 1000})
    )
    for name in ("observed", "mean", "std", "lower", "upper"):
        assert scaled[name].tolist() == pytest.approx(1000 * plain[name])
    assert scaled.p_value.equals(plain.p_value)
    checked = outof.rates(BANDS, **options, per=1000, sensitivity=0.5, specificity=1)
    assert checked.corrected.tolist() == pytest.approx(2 * scaled.observed)
    assert "threshold of 5 per 1,000," in summary_of(scaled).answer.meaning
    assert "122 out of 6,000 (20.3 per 1,000)" in summary_of(scaled.copy()).answer.findings[0]


def test_pennsylvanias_published_figures(data):
    table = pd.read_csv(data / "lung-cancer.csv")
    indirect = outof.rates(table, **LUNG, adjust=["age", "gender", "race"], indirect=True).set_index("county")
    assert indirect.loc["philadelphia", ["count", "expected"]].tolist() == pytest.approx(
        [1415, 1219.10], abs=0.005
    )
    direct = outof.rates(table, **LUNG, adjust="age", standard="pooled", per=100_000).set_index("county")
    found = direct.loc[["philadelphia", "forest"], "adjusted":"adjusted_upper"].to_numpy().ravel()
    assert found == pytest.approx([103.90, 98.56, 109.46, 67.41, 18.37, 189.24], abs=0.005)


def test_rate_ratios_agree_with_lme4(data):
    """By glmer, with an intercept for each county: 60.69, 70+ and Under.40 against 40.59, and m against f."""
    result = outof.rates(pd.read_csv(data / "lung-cancer.csv"), **LUNG, adjust=["age", "gender", "race"])
    ratios = {
        row["comparison"]: np.log(row["ratio"])
        for row in outof.about(result).model.case_mix.odds_ratios.to_pylist()
    }
    ages = [ratios[f"{band} against Under.40"] - 4.127206 for band in ("40.59", "60.69", "70+")]
    assert ages == pytest.approx([0, 1.535928, 2.021077], abs=0.02)
    assert ratios["m against f"] == pytest.approx(0.536904, abs=0.002)
