"""Rebuild the bundled polyp models. Finished runs in the work folder are not repeated."""

import argparse
from pathlib import Path

from assembly import MODELS, assemble, calibrate
from sets import make_dataset

import mucosa
from mucosa.data.dataset import open_dataset
from mucosa.training.recipe import load_recipe

RUNS = {
    "transformer": load_recipe("polyp-accurate").changed(
        budget={"samples": 24_000, "checks": 3, "keep": "last"}
    ),
    "closer": load_recipe("polyp-accurate").changed(
        input={"size": 336},
        budget={"samples": 10_000, "checks": 1, "keep": "last"},
        augmentation={"crop": 224, "zoom": [0.56, 1.2], "distractors": 0.06},
        optimiser={"fine_tuning_factor": 0.5},
        sampling={"lesion_free": 0.25},
        export={"threshold": 0.5},
    ),
    "light": load_recipe("default").changed(
        budget={"samples": 130_000, "checks": 4, "keep": "last"}, export={"compute_bits": 8}
    ),
    "fast": load_recipe("default").changed(
        input={"size": 192, "interpolation": "linear"},
        budget={"samples": 50_000, "checks": 1, "keep": "last"},
        augmentation={"crop": 192, "zoom": [0.8, 1.3]},
        optimiser={"fine_tuning_factor": 0.2},
        sampling={"teacher_weight": 0},  # It only outlines the gastric boxes.
        export={"compute_bits": 8},
    ),
}
PARENTS = {"closer": {"init": "transformer"}, "fast": {"init": "light", "teacher": "transformer"}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public datasets")
    parser.add_argument("--work", type=Path, default=Path("out/polyp"), help="the models go to WORK/models")
    parser.add_argument("--only", nargs="+", choices=RUNS, help="just these runs, to train them side by side")
    options = parser.parse_args()
    dataset = make_dataset(options.data, options.work)
    for name in options.only or RUNS:
        parents = {role: options.work / run for role, run in PARENTS.get(name, {}).items()}
        mucosa.train(dataset, options.work / name, recipe=RUNS[name], **parents)
    if not options.only:
        samples = open_dataset(dataset)
        for name in MODELS:
            assemble(name, options.work, samples.split("train"))
        for name in MODELS:  # Only now does each find its companion.
            calibrate(name, options.work, samples.split("val"))


if __name__ == "__main__":
    main()
