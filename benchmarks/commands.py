"""Whole commands from a cold start, on a small and a ten times larger input."""

import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import MUCOSA, machine, measure, parser, print_table

QUICK_ROUNDS = 5


def main() -> None:
    data = parser(__doc__).parse_args().data
    images = sorted((data / "kvasir-seg" / "images").iterdir())
    rows = []

    def timed(name: str, *arguments: object, rounds: int = 1) -> None:
        runs = [measure([*MUCOSA, *arguments]) for _ in range(rounds)]
        rows.append((name, f"{median(run[0] for run in runs):.2f}", f"{max(run[1] for run in runs):.0f}"))

    with TemporaryDirectory() as name:
        scratch = Path(name)
        timed("`--help`", "--help", rounds=QUICK_ROUNDS)
        table = data / "ranking" / "yan2023-table6.csv"
        timed("`rank`, 21 candidates", "rank", table, "-o", scratch / "rank", rounds=QUICK_ROUNDS)
        timed("`segment`, 1 image", "segment", images[0], "-o", scratch / "one", rounds=QUICK_ROUNDS)
        for count in (100, 1000):
            (folder := scratch / str(count)).mkdir()
            for image in images[:count]:
                shutil.copy(image, folder)
            timed(f"`segment`, {count:,} images", "segment", folder, "-o", scratch / f"out-{count}")
    print(machine(), end="\n\n")
    print_table(("Command", "Seconds", "Peak memory, MB"), rows)


if __name__ == "__main__":
    main()
