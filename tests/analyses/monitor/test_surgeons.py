"""The figures that the manual gives for the heart surgeons of Steiner et al. (2000)."""

import pandas as pd
import pytest

import outof


@pytest.mark.filterwarnings("ignore::outof.Note")
def test_surgeon_2_alone_has_a_rising_alarm(data):
    operations = pd.read_csv(data / "surgeons.csv").eval("died = status == 1 and time <= 30")
    options = {"by": "surgeon", "outcome": "died", "adjust": "Parsonnet"}
    options["reference"] = operations.query("date <= 730")
    history = outof.monitor(operations, **options, date="date", history=True)
    rises = history[history.new & (history.alarm == "rising")]
    assert rises.surgeon.tolist() == [2]
    later = operations[(operations.surgeon == 2) & (operations.date >= rises.since.item())]
    since = outof.rates(later, **options)
    assert (since["count"].item(), round(since.expected.item())) == (28, 14)
