"""The size of a national report, and how soon it opens: `python -m benchmarks.report [FOLDER]`.

The fit is made up, for 6,789 areas by 108 weeks. The outlines are England's if COVIDST_DATA is set,
and else discs. The times to open are those of a whole Chromium process, up to its screenshot.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.inputs import real_data
from covidst_dist.report.page import render
from tests.report.browser import chromium_command
from tests.report.sketches import national_results

ANALYSES = ("risk_classes", "overlapping_risk", "hotspots")
#: Tall enough that the first maps are in sight, and so are drawn.
WINDOW = "--window-size=1200,3000"


def write_page(folder: Path) -> Path:
    import geopandas

    shapes = crs = None
    if "COVIDST_DATA" in os.environ:
        areas = geopandas.read_file(real_data() / "england_cases" / "areas.gpkg")
        shapes, crs = areas.geometry.values, areas.crs.to_wkt()
    results = national_results(shapes, crs, ANALYSES)
    started = time.perf_counter()
    (page := folder / "report.html").write_text(render(results), "utf-8")
    seconds, megabytes = time.perf_counter() - started, page.stat().st_size / 1e6
    print(f"Written in {seconds:.1f} s; {megabytes:.1f} MB (target: 15 MB)")
    return page


def seconds_to_open(page: Path) -> float:
    command = chromium_command(page, WINDOW, f"--screenshot={page.with_suffix('.png')}")
    shutil.rmtree(page.parent / "profile", ignore_errors=True)
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return time.perf_counter() - started


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    (blank := folder / "blank.html").write_text("<p>")
    for label, page in {"An empty page": blank, "The report": write_page(folder)}.items():
        times = ", ".join(f"{seconds_to_open(page):.2f}" for _ in range(3))
        print(f"{label} opens in {times} s (target: 3 s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute())
