"""Print our times beside the peers', as ratios from one run, with one thread on each side."""

import argparse
import importlib
import os
import platform
import warnings
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

SECTIONS = {
    "arrays": "array_cases",
    "scalars": "scalar_cases",
    "start-up": "startup_cases",
    "learning": "learning_cases",
    "tables": "table_cases",
    "comparisons": "comparison_cases",
    "experiments": "experiment_cases",
    "evaluations": "evaluation_cases",
    "adjustment": "adjustment_cases",
    "slices": "slice_cases",
    "shares": "share_cases",
    "losses": "loss_cases",
    "monitor": "monitor_cases",
    "files": "file_cases",
    "sorting": "sorting_cases",
    "engines": "engine_cases",
    "pipelines": "pipeline_cases",
    "reports": "report_cases",
    "scaling": "scaling",
    "array-sizes": "array_sizes",
    "table-sizes": "table_sizes",
}
LIBRARIES = ("numpy", "numba", "scipy", "statsmodels", "pandas", "polars")


def processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--groups", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", default="", help="time only the cases whose name holds this text")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section named {', '.join(unknown)}")
    warnings.simplefilter("ignore", UserWarning)  # Notes would break up the tables.
    # The libraries read these as they are imported.
    os.environ.update(
        OUTOF_THREADS="1", POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"
    )
    from outof.kernels.compiler.catalogue import compile_all

    compile_all()
    print(
        f"{processor()}, {options.groups:,} groups, seed {options.seed}, Python {platform.python_version()}"
    )
    print(", ".join(f"{name} {version(name)}" for name in LIBRARIES))
    for section in options.sections or SECTIONS:
        module = importlib.import_module(SECTIONS[section])
        if hasattr(module, "jobs"):
            from grid import print_grid

            print_grid(section, module.jobs, options.seed, 10 * options.groups, options.only)
        if hasattr(module, "cases"):
            print_cases(section, module.cases(options.groups, options.seed), options.only)
        if hasattr(module, "findings") and not options.only:
            print(f"\n| {section} | figure | target |\n| --- | ---: | --- |")
            for name, value, target, met in module.findings(options.groups, options.seed):
                print(f"| {name} | {value:.2f} | {target}{'' if met else ', missed'} |", flush=True)


def print_cases(section: str, cases: Iterable[Any], only: str) -> None:
    from harness import best_seconds

    print(f"\n| {section} | peer | ours, ms | peer, ms | ratio | target |")
    print("| --- | --- | ---: | ---: | ---: | --- |")
    for case in cases:
        if only in case.name:
            ours, peer = best_seconds(case.ours, case.peer)
            peer *= case.peer_scale
            figures = f"{ours * 1e3:,.1f} | {peer * 1e3:,.{int(peer < 0.1)}f} | {peer / ours:,.1f}x"
            target = f"{case.target:g}x{'' if peer / ours >= case.target else ', missed'}"
            print(f"| {case.name} | {case.peer_name} | {figures} | {target} |", flush=True)


if __name__ == "__main__":
    main()
