"""A report on a million groups: its size, and the time to write it and to open it in Chromium."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import workloads
from harness import Case, best_seconds

import outof

# The peer's page of every group is timed on this many, and its time multiplied.
SAMPLE = 20_000
_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_FLAGS += ["--disable-component-update", "--disable-sync"]
_JOBS = {"flat prior": {"threshold": "rest"}, "learned prior": {"threshold": "rest", "prior": "learn"}}


def _result(groups: int, seed: int, options: dict) -> pa.Table:
    """Six levels, with one group in 2,000 at a rate far above the others'."""
    count, total = workloads.counts("rare", groups, seed)
    number = np.arange(groups)
    table = {
        "site": np.char.add("Site ", (number // 6).astype(str)),
        "kind": np.char.add("Kind ", (number % 6).astype(str)),
        "count": np.where(number % 2000, count, total // 3),
        "total": total,
    }
    return outof.rates(pa.table(table), by="site", within="kind", count="count", total="total", **options)


def cases(groups: int, seed: int) -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        for name, options in _JOBS.items():
            result, path = _result(groups, seed, options), Path(folder, "report.html")
            frame = result.to_pandas()
            ours = partial(outof.write, result, path)
            peer = partial(frame[:SAMPLE].to_html, Path(folder, "table.html"))
            yield Case(f"report, {name}", "pandas' to_html", ours, peer, 2, max(groups / SAMPLE, 1))


def _seconds_to_open(path: Path) -> float:
    """From the request until the table and every chart are drawn."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        seconds = []
        for _ in range(3):
            page, start = browser.new_page(), time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector("body[data-ready]", timeout=120_000)
            seconds.append(time.perf_counter() - start)
            page.close()
        return min(seconds)


def findings(groups: int, seed: int) -> Iterator[tuple[str, float, str, bool]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, options in _JOBS.items():
            result, path = _result(groups, seed, options), Path(folder, "report.html")
            (seconds,) = best_seconds(partial(outof.write, result, path))
            yield f"{name}: seconds to write", seconds, "under 10", seconds < 10
            size = path.stat().st_size / 1e6
            yield f"{name}: size in MB", size, "under 5", size < 5
            if shutil.which("chromium"):
                seconds = _seconds_to_open(path)
                yield f"{name}: seconds to open", seconds, "under 5", seconds < 5


if __name__ == "__main__":
    import warnings

    warnings.simplefilter("ignore", outof.Note)
    for name, value, target, met in findings(1_000_000, 2027):
        print(f"{name}: {value:.2f} ({target}{'' if met else ', missed'})", flush=True)
