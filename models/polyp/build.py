"""Rebuild the bundled polyp models. Finished runs in the work folder are not repeated."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import torch
from assembly import assemble_all
from sets import make_dataset

import mucosa
from mucosa.core.parallel import usable_cores
from mucosa.training.recipe import load_recipe

EXPORT = {"compute_bits": 8, "threshold": 0.5}  # The assembly calibrates each model whole.
RUNS = {
    "transformer": load_recipe("polyp-accurate").changed(
        input={"size": 336},
        budget={"samples": 40_000, "checks": 2, "keep": "last"},
        optimiser={"encoder_rate": 2e-5},  # Low, so that a long run keeps its pretrained features.
        augmentation={"crop": 224, "zoom": [0.45, 1.7]},  # From video's smaller input to a still's close-up.
        export=EXPORT,
    ),
    "fast": load_recipe("default").changed(
        input={"size": 192, "interpolation": "linear"},
        budget={"samples": 260_000, "checks": 4, "keep": "last"},
        optimiser={"name": "muon"},
        augmentation={"crop": 192, "zoom": [0.75, 1.45], "ramp": 0.2},
        export=EXPORT,
    ),
    "light": load_recipe("default").changed(
        budget={"samples": 70_000, "checks": 1, "keep": "last"},
        optimiser={"name": "muon"},
        augmentation={"zoom": [0.7, 1.6]},
        export=EXPORT,
    ),
}
CHAINS = [["transformer"], ["fast", "light"]]
"""They train side by side. Within one, each run starts from the one before."""


def train_chain(dataset: Path, work: Path, names: list[str]) -> None:
    torch.set_num_threads(max(1, usable_cores() // len(CHAINS)))
    run = None
    for name in names:
        run = mucosa.train(dataset, work / name, recipe=RUNS[name], init=run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public datasets")
    parser.add_argument("--work", type=Path, default=Path("out/polyp"), help="the models go to WORK/models")
    options = parser.parse_args()
    dataset = make_dataset(options.data, options.work)
    with ProcessPoolExecutor(len(CHAINS), get_context("spawn")) as pool:
        list(pool.map(partial(train_chain, dataset, options.work), CHAINS))
    assemble_all(dataset, options.work)


if __name__ == "__main__":
    main()
