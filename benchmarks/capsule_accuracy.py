"""A capsule model against model-labelled frames from another hospital, through `mucosa.score`."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import parser, print_table

import mucosa
from mucosa.core.files import write_json
from mucosa.core.labels import CAPSULE
from mucosa.core.tables.table import read_table
from mucosa.evaluation.bootstrap import DRAWS
from mucosa.runtime.card import CARD_FILE
from mucosa.runtime.store import find_model, read_card

FIGURES = ("Clean share, mean error", "Spearman", "Mean over frames, bias", "Dark share, mean error")


def score_split(data: Path, split: str, model: str) -> tuple[np.ndarray, np.ndarray]:
    """The rated and the predicted shares, each N x 3."""
    rows = [row.cells for row in read_table(data / "rated.csv", ["image", "split"]).rows]
    rated = {
        row["image"]: [float(row[name]) for name in CAPSULE.names] for row in rows if row["split"] == split
    }
    with TemporaryDirectory() as folder:
        for name in rated:
            shutil.copy(data / "rated" / name, folder)
        frames = mucosa.score(folder, model=model).frames
    truth = np.array([rated[frame.source] for frame in frames])
    return truth, np.column_stack([frames.clean, frames.dark, frames.floats])


def figures(truth: np.ndarray, predicted: np.ndarray) -> list[float]:
    clean, dark, _ = (predicted - truth).T
    # Counting who is below and who is above gives ranks in which ties share their mean.
    ranks = [np.sign(shares[:, :1] - shares[:, 0]).sum(axis=1) for shares in (truth, predicted)]
    return [np.abs(clean).mean(), np.corrcoef(*ranks)[0, 1], clean.mean(), np.abs(dark).mean()]


def with_intervals(truth: np.ndarray, predicted: np.ndarray) -> dict[str, tuple[float, float, float]]:
    """Each figure with its 95% interval. Frames are resampled, because their patients are not known."""
    draws = np.random.default_rng(0).integers(len(truth), size=(DRAWS, len(truth)))
    lows, highs = np.quantile(
        [figures(truth[draw], predicted[draw]) for draw in draws], [0.025, 0.975], axis=0
    )
    return dict(zip(FIGURES, zip(figures(truth, predicted), lows, highs, strict=True), strict=True))


def write_card(model: str, results: dict[str, dict[str, tuple[float, float, float]]]) -> None:
    folder = find_model(model)
    card = read_card(folder)
    for split, found in results.items():
        card.metrics[f"CrohnIPI {split} frames, model-labelled shares"] = {
            name: {"value": round(value, 3), "interval": [round(low, 3), round(high, 3)]}
            for name, (value, low, high) in found.items()
        }
    write_json(folder / CARD_FILE, card.model_dump(mode="json"))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="capsule")
    arguments.add_argument("--splits", nargs="+", choices=["val", "test"], default=["val", "test"])
    arguments.add_argument("--write-card", action="store_true", help="store the figures in the model's card")
    options = arguments.parse_args()
    data = options.data / "capsule"
    results = {split: with_intervals(*score_split(data, split, options.model)) for split in options.splits}
    if options.write_card:
        write_card(options.model, results)
    print_table(
        ["Split", *FIGURES],
        [
            [split, *("{:.3f} ({:.3f} to {:.3f})".format(*x) for x in found.values())]
            for split, found in results.items()
        ],
    )


if __name__ == "__main__":
    main()
