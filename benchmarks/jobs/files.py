"""`read` and `write` in each format, beside pandas and Polars. The size counts rows."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import table_peers

import outof
from jobs import ROWS, Job, rows
from jobs.tables import MAIN

# Each format's name in Polars, and how pandas reads and writes it.
FORMATS = {
    "csv": ("csv", ("read_csv", {}), ("to_csv", {"index": False})),
    "parquet": ("parquet", ("read_parquet", {}), ("to_parquet", {})),
    "jsonl": ("ndjson", ("read_json", {"lines": True}), ("to_json", {"orient": "records", "lines": True})),
    "xlsx": ("excel", ("read_excel", {"engine": "calamine"}), ("to_excel", {"index": False})),
}


class Saved:
    """A table, and its file in a folder that lasts as long as this does."""

    def __init__(self, make, kind: str, size: int, seed: int) -> None:
        self.folder = TemporaryDirectory()
        self.table, self.path = make(size, seed), Path(self.folder.name, f"table.{kind}")
        self.output = self.path.with_stem("output")
        getattr(self.table, f"write_{FORMATS[kind][0]}")(self.path)


def _result(kind: str, size: int, seed: int) -> Saved:
    saved = Saved(lambda size, seed: table_peers.polars_rates(rows.counts(size, seed)), kind, size, seed)
    saved.in_pandas = saved.table.to_pandas()
    return saved


def _by_pandas(reader, options, saved):
    import pandas as pd

    return getattr(pd, reader)(saved.path, **options)


def _by_polars(name, saved):
    import polars as pl

    return getattr(pl, f"read_{name}")(saved.path)


def jobs() -> Iterator[Job]:
    for kind, (name, reader, (writer, options)) in FORMATS.items():
        sizes = (100, 10_000) if kind == "xlsx" else ROWS
        # Polars needs another package to read a workbook.
        peers = {"pandas": partial(_by_pandas, *reader)} | (
            {} if kind == "xlsx" else {"Polars": partial(_by_polars, name)}
        )
        yield Job(
            f"read, {kind}",
            partial(Saved, rows.counts, kind),
            lambda saved: outof.read(saved.path),
            peers,
            sizes,
        )
        peers = {
            "pandas": lambda saved, writer=writer, options=options: getattr(saved.in_pandas, writer)(
                saved.output, **options
            ),
            "Polars": lambda saved, name=name: getattr(saved.table, f"write_{name}")(saved.output),
        }
        yield Job(
            f"write, {kind}",
            partial(_result, kind),
            lambda saved: outof.write(saved.in_pandas, saved.output),
            peers,
            sizes,
        )
    peers = {"pandas' to_html": lambda saved: saved.in_pandas.to_html(saved.output)}
    yield Job(
        "write, a report", _analysed, lambda saved: outof.write(saved.in_pandas, saved.output), peers, ROWS
    )


def _analysed(size: int, seed: int) -> Saved:
    saved = Saved(rows.counts, "parquet", size, seed)
    saved.in_pandas, saved.output = MAIN[0](saved.table.to_pandas()), saved.output.with_suffix(".html")
    return saved
