"""Draw the pictures of the README and the manual into docs/images.

It needs the dev extra, Chromium on the PATH, and the public data sets in ../shared/data.
"""

import argparse
import shutil
import tempfile
import warnings
from pathlib import Path

from playwright.sync_api import sync_playwright

import outof
from outof import plot

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]


def ideas() -> dict[str, object]:
    return {
        "priors.svg": plot.priors(3, 10, {"Flat": "uniform", "Probably low": (2, 12), "Near half": (20, 20)}),
        "updates.svg": plot.updates([(3, 10), (32, 90), (270, 900)]),
        "gaussian.svg": plot.gaussian(outof.posterior(1, 50)),
        "coverage.svg": plot.coverage(50, methods=["equal-tailed", "wald"], up_to=0.2),
        "simplex.svg": plot.simplex(
            {"After 10 votes": outof.Dirichlet([4, 6, 3]), "After 100 votes": outof.Dirichlet([31, 51, 21])},
            labels=["For", "Against", "Undecided"],
        ),
    }


def readmissions(data: Path) -> object:
    result = outof.rates(
        outof.read(data / "cms-readmissions.csv"),
        by="Facility ID",
        keep={"Measure Name": "READM-30-HF-HRRP"},
        count="Number of Readmissions",
        total="Number of Discharges",
        missing="skip",
        threshold="rest",
    )
    chart = plot.funnel(result)
    chart.title.text = "Readmissions after heart failure in US hospitals"
    return chart


def report(data: Path) -> None:
    """The top of the report on the Bristol inquiry's twelve hospitals."""
    file = data / "child-heart-surgery.csv"
    options = {"by": "Hospital", "count": "Deaths", "total": "Operations", "threshold": "rest", "fdr": 0.05}
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "report.html")
        outof.write(outof.rates(outof.read(file), **options), path, options=options | {"file": file})
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 760, "height": 1200})
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        first = page.locator("figure").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": 760, "height": first["y"] + first["height"] + 16}
        page.screenshot(path=IMAGES / "report.png", clip=clip)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    data = parser.parse_args().data
    if not data.is_dir():
        parser.error(f"{data} is not a folder. Name the public data sets' folder with --data.")
    warnings.simplefilter("ignore", outof.Note)
    IMAGES.mkdir(exist_ok=True)
    for name, chart in (ideas() | {"funnel.svg": readmissions(data)}).items():
        plot.save(chart, IMAGES / name)
    report(data)


if __name__ == "__main__":
    main()
