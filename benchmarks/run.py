"""Print our times beside the peers', as ratios from one run, with one thread on each side."""

import argparse
import importlib
import os
import platform
import warnings
from importlib.metadata import version
from pathlib import Path

from harness import best_seconds

SECTIONS = {
    "arrays": "array_cases",
    "scalars": "scalar_cases",
    "learning": "learning_cases",
    "tables": "table_cases",
    "comparisons": "comparison_cases",
    "slices": "slice_cases",
    "shares": "share_cases",
    "scaling": "scaling",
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

    print(
        f"{processor()}, {options.groups:,} groups, seed {options.seed}, Python {platform.python_version()}"
    )
    print(", ".join(f"{name} {version(name)}" for name in LIBRARIES))
    for section in options.sections or SECTIONS:
        module = importlib.import_module(SECTIONS[section])
        if section == "scaling":
            print("\n| scaling | ratio | target |\n| --- | ---: | --- |")
            for name, value, target, met in module.findings(options.groups, options.seed):
                print(f"| {name} | {value:.2f} | {target}{'' if met else ', missed'} |", flush=True)
            continue
        print(f"\n| {section} | peer | ours, ms | peer, ms | ratio | target |")
        print("| --- | --- | ---: | ---: | ---: | --- |")
        for case in module.cases(options.groups, options.seed):
            if options.only in case.name:
                ours, peer = best_seconds(case.ours, case.peer)
                peer *= case.peer_scale
                figures = f"{ours * 1e3:,.1f} | {peer * 1e3:,.0f} | {peer / ours:,.1f}x"
                target = f"{case.target:g}x{'' if peer / ours >= case.target else ', missed'}"
                print(f"| {case.name} | {case.peer_name} | {figures} | {target} |", flush=True)


if __name__ == "__main__":
    main()
