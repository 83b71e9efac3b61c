"""Time from the user's table to the comparison's tables and page, for ten times more studies each time.

Run: python benchmarks/groups.py
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mucosa.capsule.cohort import MEASURES
from mucosa.cohorts.design import Request
from mucosa.cohorts.report.section import statistics_section
from mucosa.cohorts.statistics.summary import Statistics
from mucosa.core.tables.table import write_csv


def measure(studies: int, folder: Path) -> tuple[float, int]:
    """CPU seconds, and the size of the report's section in bytes."""
    scores = {
        f"s{number}": score for number, score in enumerate(np.random.default_rng(0).random(studies).tolist())
    }
    figures = {
        name: {each.column: score > 0.75 if each.unit == "rate" else score for each in MEASURES}
        for name, score in scores.items()
    }
    rows = (
        {"study": name, "patient": number // 2, "arm": number % 4, "reader": round(score, 1)}
        for number, (name, score) in enumerate(scores.items())
    )
    write_csv(folder / "table.csv", ("study", "patient", "arm", "reader"), rows)
    start = time.process_time()
    design = Request(folder / "table.csv", "arm", "reader").design("study", {n: n for n in scores}, MEASURES)
    statistics = Statistics.of(design, MEASURES, figures)
    statistics.write(folder)
    size = len(statistics_section(statistics, "study", "studies"))
    return time.process_time() - start, size


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        measure(10, Path(name))  # Loads Matplotlib.
        print("| Studies | CPU seconds | Page, MB |\n|---|---|---|")
        for count in (100, 1000, 10_000):
            seconds, size = measure(count, Path(name))
            print(f"| {count:,} | {seconds:.2f} | {size / 1e6:.1f} |")
