from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

_ENGINES = {
    "pandas": lambda table: table.to_pandas(),
    "polars": pl.from_arrow,
    "lazy polars": lambda table: pl.from_arrow(table).lazy(),
    "arrow": lambda table: table,
    "duckdb": lambda table: duckdb.connect().from_arrow(table),
}


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of public data sets, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _pooled_in_engines() -> Iterator[None]:
    """The tests' tables are so small that no lazy engine would pool them. test_few_rows.py has that case."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("outof.data.rows.FEW_ROWS", 0)
        yield


@pytest.fixture(scope="session", params=_ENGINES)
def frame(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """Makes a table from keyword columns, once for each kind of dataframe."""
    return lambda **columns: _ENGINES[request.param](pa.table(columns))


@pytest.fixture(scope="session")
def cells() -> Callable[..., dict[str, list[Any]]]:
    """Turns any kind of dataframe into a dict of lists, with None for no value."""

    def convert(table: Any, *names: str) -> dict[str, list[Any]]:
        if isinstance(table, pd.DataFrame):
            table = pa.Table.from_pandas(table, preserve_index=False)
        elif isinstance(table, pl.DataFrame | pl.LazyFrame):
            table = table.lazy().collect().to_arrow()
        columns = (table if isinstance(table, pa.Table) else pa.table(table)).to_pydict()
        return {name: columns[name] for name in names or columns}

    return convert
