"""Does each of Ju et al.'s recipes learn, in 3 classes and in 2? A short run at a reduced size and batch."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from common import machine, parser, print_table

import mucosa
from mucosa.core.files import write_json
from mucosa.core.labels import CAPSULE_TWO_CLASS
from mucosa.core.tables.table import write_csv
from mucosa.data.dataset import COLUMNS, DatasetInfo, open_dataset
from mucosa.evaluation.confusion import class_scores
from mucosa.evaluation.datasets.alignment import relabel
from mucosa.evaluation.datasets.scoring import score_model
from mucosa.media.stills import read_mask, write_mask
from mucosa.training.recipe import load_recipe

SIZES = {"ju2022-deeplabv3": 96, "ju2022-fcn": 64, "ju2022-unet": 44}
"""About the same arithmetic a picture for each."""
BATCH = 8


def copy_with_labels(dataset, labels, folder):
    """The dataset's training and validation samples under `labels`. The test split is not touched."""
    rows = []
    for number, sample in enumerate(dataset.split("train") + dataset.split("val")):
        mask = f"masks/{number}.png"
        write_mask(folder / mask, relabel(read_mask(sample.mask), dataset.labels, labels), labels)
        cells = (sample.id, sample.group, sample.split, str(sample.image.resolve()), mask)
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    write_csv(folder / "samples.csv", COLUMNS, rows)
    write_json(folder / "dataset.json", DatasetInfo(labels=list(labels.names)).model_dump())
    return open_dataset(folder)


def short_run(name, dataset, samples, folder):
    recipe = load_recipe(name).changed(
        input={"size": SIZES[name]}, optimiser={"batch": BATCH, "micro_batch": None}, budget={"checks": 1}
    )
    run = mucosa.train(dataset.folder, folder, recipe=recipe, samples=samples)
    records = score_model(mucosa.load(run.folder), dataset.split("val"), dataset.labels)
    shutil.rmtree(folder)
    confusion = np.sum([record.confusion for record in records], axis=0)
    scores, shares = class_scores(confusion), confusion.sum(axis=1) / confusion.sum()
    constant = shares.max() / len(shares)  # The mIoU of calling every pixel the commonest class.
    figures = (constant, scores["iou"].mean(), scores["dice"].mean())
    return [name, len(dataset.labels), SIZES[name], *(f"{figure:.3f}" for figure in figures)]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("dataset", type=Path, help="a 3-class capsule dataset made by `mucosa import`")
    arguments.add_argument("--samples", type=int, default=200, help="pictures seen in each run")
    arguments.add_argument("--recipe", action="append", choices=SIZES, help="only this one")
    options = arguments.parse_args()
    source, rows = open_dataset(options.dataset), []
    with tempfile.TemporaryDirectory() as scratch:
        for labels in (source.labels, CAPSULE_TWO_CLASS):
            dataset = copy_with_labels(source, labels, Path(scratch, str(len(labels))))
            for name in options.recipe or SIZES:
                rows.append(short_run(name, dataset, options.samples, Path(scratch, "run")))
    frames = len(source.split("val"))
    print(f"{options.samples} samples, batch {BATCH}; {frames} validation frames, pooled; {machine()}\n")
    print_table(["Recipe", "Classes", "Size", "mIoU of a constant guess", "mIoU", "Dice"], sorted(rows))


if __name__ == "__main__":
    main()
