"""Print the tables of docs/speed.md from the last timings in a file that `run.py --save FILE` wrote."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

from timing import Timing, ratio_text, time_text

MAIN_JOBS = re.compile(
    r"interval(, rare events|, wilson|, exposure)?|learn_prior|p_best|lift, .*|plan, a lift|.*, pandas"
    r"|polars.interval|register, outof_lower|sklearn.(RateEncoder|NaiveBayes.fit)|(read|write), (csv|parquet)"
    r"|write, a report"
)
ENGINES = ("Polars", "Arrow", "DuckDB")
Runs = dict[str, list[Timing]]


def _read(path: Path) -> dict[tuple[str, str], Runs]:
    """By section and job, and then by the kind of run, from the smallest size up."""
    found: dict[tuple[str, str], dict[tuple[str, int], Timing]] = defaultdict(dict)
    for fields in map(json.loads, path.read_text().splitlines()):
        job, timing = (fields.pop("section"), fields.pop("job")), Timing(**fields)
        found[job][timing.run, timing.size] = timing
    jobs: dict[tuple[str, str], Runs] = {job: defaultdict(list) for job in found}
    for job, timings in found.items():
        for (run, _), timing in sorted(timings.items()):
            jobs[job][run].append(timing)
    return jobs


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]], words: int) -> None:
    print(f"\n| {' | '.join(titles)} |\n|{' --- |' * words}{' ---: |' * (len(titles) - words)}")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


def _ratios(*timings: Timing) -> list[str]:
    return [ratio_text(timing.ratio) for timing in timings]


def _main_row(name: str, runs: Runs) -> list[str]:
    *_, small, middle, large = runs["loop"]
    first = _ratios(runs["empty"][0], runs["empty"][-1], runs["full"][-1]) if runs["empty"] else [""] * 3
    taken = f"{large.size:,} in {time_text(large.ours)}"
    return [name.removesuffix(", pandas"), large.peer_name, taken, *_ratios(small, middle, large), *first]


def _interface_row(name: str, jobs: dict[tuple[str, str], Runs]) -> list[str]:
    command = jobs["commands", f"outof {name}"]
    cells = [_ratios(*jobs["engines", f"{name}, {engine}"]["loop"]) for engine in ENGINES]
    return [name, *map("; ".join, [*cells, _ratios(*command["empty"]), _ratios(*command["full"])])]


def _class_row(name: str, methods: Sequence[Runs]) -> list[str]:
    def spread(run: str, at: int) -> str:
        ratios = [runs[run][at].ratio for runs in methods]
        return f"{ratio_text(median(ratios))} ({ratio_text(min(ratios))})"

    return [name, str(len(methods)), *(spread("loop", at) for at in (0, 1, -1)), spread("empty", -1)]


def main(path: Path) -> None:
    jobs = _read(path)
    titles = "job", "fastest peer", "large job", "small", "medium", "large"
    first_runs = "first run, small", "first run, large", "the same, compiled"
    rows = [
        _main_row(name, runs)
        for (_, name), runs in jobs.items()
        if MAIN_JOBS.fullmatch(name) and runs["loop"][-1].peer_name
    ]
    _table([*titles, *first_runs], rows, 3)
    names = [name.removesuffix(", DuckDB") for _, name in jobs if name.endswith(", DuckDB")]
    _table(
        ["job", *ENGINES, "command, first run", "command, compiled"],
        [_interface_row(n, jobs) for n in names],
        1,
    )
    classes = defaultdict(list)
    for (section, name), runs in jobs.items():
        if section == "distributions" and runs["loop"][0].size == 1 and len(runs["loop"]) > 2:
            classes[re.split(r"\W", name)[0]].append(runs)
    titles = "class", "methods", "one value", "100", "large", "first run, large"
    _table(titles, [_class_row(*each) for each in classes.items()], 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
