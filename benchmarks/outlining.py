"""How well, and how soon, a reviewer's box becomes an outline.

Each polyp's true box is loosened on every side by up to a fifth of its size, as a quick drag would be.
"""

import csv
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from common import machine, parser, print_table

import mucosa
from mucosa.core.view import Box
from mucosa.polyps.review.outlining import OUTLINING_MODEL, filled, outline_in, warm_up

SETS = ("kvasir-seg", "cvc-clinicdb", "cvc-colondb", "polypgen", "bkai")
LOOSEST = 0.2
SMALLEST_PIXELS = 100


def polyps(folder: Path, split: str, most: int) -> Iterator[tuple[mucosa.Frame, np.ndarray, Box]]:
    """The largest polyp of pictures spread evenly over the split, each with a loose box."""
    with (folder / "samples.csv").open(newline="") as file:
        names = [row["image"] for row in csv.DictReader(file) if row["split"] == split]
    masks, rng = {path.stem: path for path in (folder / "masks").iterdir()}, np.random.default_rng(0)
    for name in names[:: max(1, len(names) // most)][:most]:
        grey = cv2.imread(str(masks[Path(name).stem])).max(axis=2)
        count, pieces, stats, _ = cv2.connectedComponentsWithStats((grey > grey.max() / 3).view(np.uint8))
        if count == 1 or stats[1:, 4].max() < SMALLEST_PIXELS:
            continue
        largest = 1 + stats[1:, 4].argmax()
        corner, sides = stats[largest, :2], stats[largest, 2:4]
        start = np.maximum(0, corner - rng.uniform(0, LOOSEST, 2) * sides).astype(int)
        end = np.minimum(grey.shape[::-1], corner + rng.uniform(1, 1 + LOOSEST, 2) * sides).astype(int)
        frame = next(mucosa.read_frames(folder / "images" / name))
        yield frame, pieces == largest, Box(*start.tolist(), *(end - start).tolist())


def dice(found: np.ndarray, truth: np.ndarray) -> float:
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--split", default="test")
    arguments.add_argument("--most", type=int, default=60, help="pictures of each set")
    options = arguments.parse_args()
    model = mucosa.load(OUTLINING_MODEL)
    warm_up(model)
    measured = {}
    for name in SETS:
        for frame, truth, box in polyps(options.data / name, options.split, options.most):
            began = time.perf_counter()
            polygons = outline_in(box, frame, model).polygons
            seconds = time.perf_counter() - began
            score = dice(filled(polygons, frame.shape) > 0, truth)
            measured.setdefault(f"`{name}`", []).append((score, seconds, len(polygons[0])))
    measured["All"] = [each for own in measured.values() for each in own]
    print(machine())
    columns = ["Set", "Polyps", "Mean Dice", "Under 0.8", "Median ms", "Slowest ms", "Points"]
    print_table(columns, ([name, *figures(*np.transpose(own))] for name, own in measured.items()))


def figures(scores: np.ndarray, seconds: np.ndarray, points: np.ndarray) -> list[object]:
    times = [round(1000 * each) for each in (np.median(seconds), seconds.max())]
    return [
        len(scores),
        f"{scores.mean():.3f}",
        f"{(scores < 0.8).mean():.0%}",
        *times,
        int(np.median(points)),
    ]


if __name__ == "__main__":
    main()
