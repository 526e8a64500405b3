"""Time every public function, method and command beside its fastest peer, with one thread on each side.

Each cell has our time, and the peer's time divided by ours.
"""

import argparse
import compileall
import json
import math
import os
import platform
import re
import resource
import subprocess
import sys
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

# The libraries read these as they are imported. Both sides keep their bytecode, as installed packages do.
os.environ.update(OUTOF_THREADS="1", POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).resolve().parent / "__pycache__" / "kernels"))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).resolve().parent), *sys.path[1:]])

from timing import SECTIONS, Task, Timing, measure, ratio_text, time_text

import outof

LIBRARIES = ("numpy", "scipy", "statsmodels", "scikit-learn", "pandas", "polars", "duckdb")
RUNS = {"loop": "in a loop", "empty": "new process, empty cache", "full": "new process, full cache"}


def processor_seconds() -> float:
    """Those of this process and of the ones that it has waited for."""
    others = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + others.ru_utime + others.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--only", default="", help="a regular expression for the names of the jobs to time")
    parser.add_argument("--sizes", type=int, nargs="+", help="in the place of each job's own")
    parser.add_argument("--loop", action="store_true", help="leave out the new processes")
    parser.add_argument("--cpu", action="store_true", help="take processor time, on a machine that is busy")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--save", type=Path, help="add every time to this file, as lines of JSON")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section named {', '.join(unknown)}")
    compileall.compile_dir(Path(outof.__file__).parent, quiet=1)
    subprocess.run([sys.executable, "-m", "outof", "compile"], check=True, capture_output=True)
    print(f"{_processor()}, seed {options.seed}, Python {platform.python_version()}")
    print(", ".join(f"{name} {version(name)}" for name in LIBRARIES))
    print(f"\n| job | fastest peers | {' | '.join(RUNS.values())} |\n|{' --- |' * (2 + len(RUNS))}")
    for section in options.sections or SECTIONS:
        for job in import_module(f"jobs.{section}").jobs():
            if not re.search(options.only, job.name):
                continue
            task = Task(
                section, job.name, options.seed, processor_seconds if options.cpu else time.perf_counter
            )
            timings = measure(task, options.sizes or job.sizes, is_loop_alone=options.loop)
            peers = "; ".join(dict.fromkeys(timing.peer_name for timing in timings)) or "none"
            cells = ("; ".join(_cell(each) for each in timings if each.run == run) for run in RUNS)
            print(f"| {job.name} | {peers} | {' | '.join(cells)} |", flush=True)
            if options.save:
                with options.save.open("a") as file:
                    named = {"section": section, "job": job.name}
                    file.writelines(json.dumps(named | each._asdict()) + "\n" for each in timings)


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()


def _cell(timing: Timing) -> str:
    """A ratio is in bold where it is under 2, or for up to a hundred values under 1."""
    taken = f"{timing.size:,}: {time_text(timing.ours)}"
    if math.isnan(timing.ratio):
        return taken
    mark = "**" * (timing.ratio < (0.95 if timing.size <= 100 else 1.95))
    return f"{taken} {mark}{ratio_text(timing.ratio)}x{mark}"


if __name__ == "__main__":
    main()
