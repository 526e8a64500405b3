"""Write the small synthetic files in docs/examples, which the manual's examples run on."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

EXAMPLES = Path(__file__).resolve().parents[1] / "docs" / "examples"


def operations(rng: Generator) -> pd.DataFrame:
    """Hospital C takes the sickest patients and treats them as well as any. F's bypasses truly go wrong."""
    table = pd.DataFrame(
        {
            "hospital": np.repeat(list("ABCDEFGH"), 2),
            "surgery": ["bypass", "valve"] * 8,
            "cases": [620, 310, 480, 150, 700, 420, 40, 6, 910, 380, 450, 190, 260, 25, 530, 240],
        }
    )
    risk = table.surgery.map({"bypass": 0.02, "valve": 0.04}) * rng.uniform(0.9, 1.1, len(table))
    risk[table.hospital == "C"] *= 2.5
    excess = np.where((table.hospital == "F") & (table.surgery == "bypass"), 3, 1)
    table["deaths"] = rng.binomial(table.cases, risk * excess)
    table["expected"] = (table.cases * risk).round(1)
    return table


def patients(rng: Generator) -> pd.DataFrame:
    """Hospital C takes the oldest and most urgent patients, and treats them as well as any. F does not."""
    hospital = rng.permutation(np.repeat(list("ABCDEFGH"), [620, 420, 700, 12, 800, 480, 190, 530]))
    table = pd.DataFrame(
        {"hospital": hospital, "surgery": rng.choice(["bypass", "valve"], len(hospital), p=[0.7, 0.3])}
    )
    table["age"] = rng.normal(np.where(hospital == "C", 74, 64), 9).clip(30, 95).astype(int)
    urgent = rng.random(len(table)) < np.where(hospital == "C", 0.4, 0.15)
    table["urgent"] = np.where(urgent, "yes", "no")
    logit = -3.9 + 0.1 * np.maximum(table.age - 65, 0) + 1.1 * urgent + 0.5 * (table.surgery == "valve")
    table["died"] = (rng.random(len(table)) < 1 / (1 + np.exp(-logit - 0.9 * (hospital == "F")))).astype(int)
    return table


def towns(rng: Generator) -> pd.DataFrame:
    """Seaview is old and Newtown young, with the same risks at each age. Milltown's are higher."""
    people = {"Milltown": [31, 17, 9], "Newtown": [52, 14, 4], "Seaview": [12, 13, 17]}
    table = pd.DataFrame({"town": np.repeat(list(people), 3), "age": ["Under 45", "45-64", "65+"] * 3})
    table["people"] = 1000 * np.ravel(list(people.values()))
    table["deaths"] = rng.poisson(table.people * np.tile([4e-4, 3e-3, 2e-2], 3) * np.repeat([1.4, 1, 1], 3))
    return table


def readmissions(rng: Generator) -> pd.DataFrame:
    """As agencies publish them, with counts below 11 hidden."""
    stays = np.array([640, 45, 310, 900, 120, 75, 480, 210])
    count = rng.binomial(stays, np.where(np.arange(8) == 6, 0.015, 0.1))
    shown = np.where(count < 11, "<11", count.astype(str))
    shown[5] = "N/A"
    return pd.DataFrame({"hospital": list("ABCDEFGH"), "stays": stays, "readmitted": shown})


def orders(rng: Generator) -> pd.DataFrame:
    """Of 7,000 visitors a week to each page, 5% order from the old one and 6% from the new."""
    table = pd.DataFrame({"week": np.repeat([1, 2, 3, 4], 2), "page": ["old", "new"] * 4, "visitors": 7_000})
    table["orders"] = rng.binomial(table.visitors, table.page.map({"old": 0.05, "new": 0.06}))
    return table


def predictions(rng: Generator, rows: int = 2_000) -> pd.DataFrame:
    """The model errs on 5% of the rows, but on 35% of those from tablets in the north."""
    table = pd.DataFrame(
        {
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "device": rng.choice(["phone", "tablet", "laptop"], rows),
            "age": rng.integers(18, 80, rows),
            "label": rng.integers(2, size=rows),
        }
    )
    risk = np.where((table.region == "north") & (table.device == "tablet"), 0.35, 0.05)
    table["guess"] = np.where(rng.random(rows) < risk, 1 - table.label, table.label)
    return table


def answers(rng: Generator, questions: int = 60, attempts: int = 3) -> pd.DataFrame:
    """Alder and birch are nearly alike, and a question that is hard for one model is hard for all."""
    skills = {"alder": 1.6, "birch": 1.4, "cedar": 0.5, "dogwood": -0.8}
    odds = np.exp(
        np.c_[list(skills.values())] + rng.normal(0, 2, questions) + rng.normal(size=(4, questions))
    )
    rows = pd.MultiIndex.from_product([skills, range(1, questions + 1), range(1, attempts + 1)])
    table = rows.to_frame(index=False, name=["model", "question", "attempt"])
    return table.assign(passed=rng.binomial(1, (odds / (1 + odds)).repeat(attempts)))


def risks(rng: Generator, rows: int = 1_000) -> pd.DataFrame:
    """The model is overconfident: its log odds are twice the true ones."""
    odds = np.exp(rng.normal(-0.5, 1.2, rows))
    risk = (odds**2 / (1 + odds**2)).round(3)
    return pd.DataFrame({"risk": risk, "relapsed": rng.binomial(1, odds / (1 + odds))})


def books(rng: Generator) -> pd.DataFrame:
    votes = [
        ["Two votes", 0, 0, 0, 0, 2],
        ["A newcomer", 0, 0, 1, 2, 11],
        ["A classic", 20, 30, 100, 350, 1500],
        ["Well liked", 5, 10, 40, 160, 185],
        ["Divisive", 400, 20, 10, 70, 500],
    ]
    return pd.DataFrame(votes, columns=["title", "one", "two", "three", "four", "five"])


def reviews(rng: Generator) -> pd.DataFrame:
    stars = {"kettle": (60, 0.85), "lamp": (4, 0.95), "radio": (25, 0.5), "toaster": (40, 0.7)}
    rows = [(name, 1 + star) for name, (votes, p) in stars.items() for star in rng.binomial(4, p, votes)]
    return pd.DataFrame(rows, columns=["product", "stars"])


def events(rng: Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "region": ["north", "north", "south", "south", "south"],
            "rate": [0.1, 0.05, 0.02, 0.01, 0.002],
            "mean": [2, 5, 15, 40, 120],
            "sd": [3, 6, 15, 30, 70],
            "value": [50, 100, 200, 300, 500],
        }
    )


def _days_of_calls(rng: Generator) -> pd.DataFrame:
    """Weekends are worse everywhere. Hull's odds double on 12 February, and Derby's quadruple on 1 March."""
    days = pd.date_range("2026-01-01", "2026-03-01")
    shops = ["Bath", "Derby", "Hull", "Leeds", "Luton", "Poole", "Truro", "York"]
    table = pd.MultiIndex.from_product([days, shops], names=["day", "shop"]).to_frame(index=False)
    odds = np.tile(rng.uniform(0.03, 0.07, len(shops)), len(days)) * (
        1 + 0.5 * (table.day.dt.day_of_week > 4)
    )
    odds[(table.shop == "Hull") & (table.day >= "2026-02-12")] *= 2
    odds[(table.shop == "Derby") & (table.day == days[-1])] *= 4
    table["calls"] = rng.poisson(300, len(table))
    table["failed"] = rng.binomial(table.calls, odds / (1 + odds))
    return table


def calls(rng: Generator) -> pd.DataFrame:
    return _days_of_calls(rng).query("day < '2026-03-01'")


def calls_today(rng: Generator) -> pd.DataFrame:
    return _days_of_calls(rng).query("day >= '2026-03-01'")


if __name__ == "__main__":
    for make in (
        operations,
        patients,
        towns,
        readmissions,
        orders,
        predictions,
        answers,
        risks,
        books,
        reviews,
        events,
        calls,
        calls_today,
    ):
        table = make(np.random.default_rng(1))
        table.to_csv(EXAMPLES / f"{make.__name__}.csv", index=False, lineterminator="\n")
