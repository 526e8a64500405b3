"""What needs the whole table at once, on a real Spark."""

import numpy as np
import pyarrow as pa
import pytest

from outof import rates

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")


@pytest.mark.parametrize("kind", ["model", "reference", "standard", "hidden"])
def test_the_answer_is_that_of_one_table(spark, assert_same, kind):
    rng = np.random.default_rng(1)
    age, count = rng.integers(20, 90, 300), rng.poisson(8, 300)
    hidden = pa.array(count, mask=count < 5)
    table = pa.table({"ward": np.arange(300) % 12, "age": age, "k": count, "few": hidden, "n": 150 - age})
    options = {"by": "ward", "count": "k", "total": "n"} | {
        "model": {"adjust": "age"},
        "reference": {"adjust": "age", "reference": table[:200]},
        "standard": {"adjust": "age", "standard": "who", "per": 1000},
        "hidden": {"count": "few", "hidden": 5, "threshold": "rest"},
    }[kind]
    assert_same(rates(spark.createDataFrame(table), **options).toArrow(), rates(table, **options))
