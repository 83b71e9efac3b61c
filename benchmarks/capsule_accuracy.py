"""A capsule model against model-labelled frames from other hospitals and patients, through `mucosa.score`."""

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

SPLITS = {
    "val": ("rated", "CrohnIPI val frames"),
    "test": ("rated", "CrohnIPI test frames"),
    "olympus": ("rated-olympus", "Kvasir-Capsule test patients"),
}
FIGURES = (
    "Clean share, mean error", "Spearman", "Mean over frames, bias", "Dark share, mean error",
    "A patient's mean, mean error",
)  # fmt: skip


def score_split(data: Path, split: str, model: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rated and the predicted shares, each N x 3, and each frame's patient (empty if not known)."""
    name = SPLITS[split][0]
    rows = [row.cells for row in read_table(data / f"{name}.csv", ["image"]).rows]
    rated = {row["image"]: row for row in rows if row.get("split", split) == split}
    with TemporaryDirectory() as folder:
        for image in rated:
            shutil.copy(data / name / image, folder)
        frames = mucosa.score(folder, model=model).frames
    rows = [rated[frame.source] for frame in frames]
    truth = np.array([[float(row[label]) for label in CAPSULE.names] for row in rows])
    predicted = np.column_stack([frames.clean, frames.dark, frames.floats])
    return truth, predicted, np.array([row.get("patient", "") for row in rows])


def figures(truth: np.ndarray, predicted: np.ndarray, groups: list[np.ndarray]) -> list[float]:
    each_group = np.mean([abs(np.mean(predicted[group, 0] - truth[group, 0])) for group in groups])
    truth, predicted = (shares[np.concatenate(groups)] for shares in (truth, predicted))
    clean, dark, _ = (predicted - truth).T
    # Counting who is below and who is above gives ranks in which ties share their mean.
    ranks = [np.sign(shares[:, :1] - shares[:, 0]).sum(axis=1) for shares in (truth, predicted)]
    return [np.abs(clean).mean(), np.corrcoef(*ranks)[0, 1], clean.mean(), np.abs(dark).mean(), each_group]


def with_intervals(
    truth: np.ndarray, predicted: np.ndarray, patients: np.ndarray
) -> dict[str, tuple[float, float, float]]:
    """Each figure with its 95% interval, from resampling patients, or frames where those are not known."""
    keys, names = (patients, FIGURES) if patients[0] else (np.arange(len(truth)), FIGURES[:-1])
    groups = [np.flatnonzero(keys == key) for key in np.unique(keys)]
    draws = np.random.default_rng(0).integers(len(groups), size=(DRAWS, len(groups)))
    resampled = [figures(truth, predicted, [groups[index] for index in draw]) for draw in draws]
    lows, highs = np.quantile(resampled, [0.025, 0.975], axis=0)
    return dict(zip(names, zip(figures(truth, predicted, groups), lows, highs, strict=True), strict=False))


def write_card(model: str, results: dict[str, dict[str, tuple[float, float, float]]]) -> None:
    folder = find_model(model)
    card = read_card(folder)
    for split, found in results.items():
        card.metrics[f"{SPLITS[split][1]}, model-labelled shares"] = {
            name: {"value": round(value, 3), "interval": [round(low, 3), round(high, 3)]}
            for name, (value, low, high) in found.items()
        }
    write_json(folder / CARD_FILE, card.model_dump(mode="json"))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="capsule")
    arguments.add_argument("--splits", nargs="+", choices=SPLITS, default=list(SPLITS))
    arguments.add_argument("--write-card", action="store_true", help="store the figures in the model's card")
    options = arguments.parse_args()
    data = options.data / "capsule"
    results = {split: with_intervals(*score_split(data, split, options.model)) for split in options.splits}
    if options.write_card:
        write_card(options.model, results)
    print_table(
        ["Split", *FIGURES],
        [
            [split, *("{:.3f} ({:.3f} to {:.3f})".format(*found[n]) if n in found else "" for n in FIGURES)]
            for split, found in results.items()
        ],
    )


if __name__ == "__main__":
    main()
