"""Rebuild the bundled `capsule` model. Finished steps in the work folder are not repeated."""

import argparse
import shutil
from pathlib import Path

import numpy as np
from calibrate import calibrate
from composites import FLOATS, compose
from frames import counted_area, distinct_frames, patch_features
from probe import describe, fit_probe, predict_masks, read_targets

import mucosa
from mucosa.capsule.visualization import class_shares
from mucosa.core.files import write_json
from mucosa.core.frame import Pixels
from mucosa.core.labels import CAPSULE
from mucosa.data.dataset import open_dataset
from mucosa.media.stills import encode_jpeg, read_image, write_mask
from mucosa.runtime.card import CARD_FILE, DataCredit

COMPOSITES = {"train": 2000, "val": 100}
SAMPLES = 20_000
AUTHORS = "Handa et al."
TERMS = "CC BY 4.0, as stated on a re-export"
LIMITS = [
    "This model is not validated against clinicians: its training and test labels are model-labelled.",
    "It learned from one small public set, and was checked on still frames, not on whole studies.",
    "Thin turbid fluid, large clear bubbles and ulcers are its least certain cases.",
    "Blood counts as floats, and murky darkness may count as either dark or floats.",
    "Overexposed areas may count as clean.",
]


def label_frames(data: Path, work: Path) -> Path:
    """Let the probe draw a mask for every distinct frame."""
    names, cache = distinct_frames(data), work / "features.npy"
    if not cache.exists():
        np.save(cache, patch_features([data / name for name in names]))
    pictures = [read_image(data / name) for name in names]
    views = [counted_area(rgb) for rgb in pictures]
    inputs = describe(np.load(cache), pictures)
    probe = fit_probe(inputs, views, *read_targets(data, names))
    folder = work / "wcebleedgen"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "images").mkdir(parents=True)
    for name, mask in zip(names, predict_masks(probe, inputs, views), strict=True):
        shutil.copyfile(data / name, folder / "images" / Path(name).name)
        write_mask(folder / "masks" / f"{Path(name).stem}.png", mask, CAPSULE)
    return folder


def write_composites(dataset: Path, folder: Path) -> Path:
    """Each split's composites are made from its own frames alone."""
    rng = np.random.default_rng(0)
    for split, count in COMPOSITES.items():
        bases, donors = _ingredients(dataset, split)
        (folder / split / "images").mkdir(parents=True, exist_ok=True)
        for index in range(count):
            rgb, mask = compose(bases[rng.integers(len(bases))], donors[rng.integers(len(donors))], rng)
            stem = f"composite_{split}_{index:04}"
            (folder / split / "images" / f"{stem}.jpg").write_bytes(encode_jpeg(rgb))
            write_mask(folder / split / "masks" / f"{stem}.png", mask, CAPSULE)
    return folder


def _ingredients(dataset: Path, split: str) -> tuple[list[tuple[Pixels, Pixels]], ...]:
    """Frames that are nearly free of floats, and frames full of debris or bubbles."""
    bases, donors = [], []
    for sample in open_dataset(dataset).split(split):
        rgb, mask = sample.read()
        floats = class_shares(mask, len(CAPSULE))[FLOATS]
        if floats < 0.12:
            bases.append((rgb, mask))
        elif floats > 0.35 and sample.id.startswith("normal"):
            donors.append((rgb, mask))
    return bases, donors


def make_dataset(data: Path, work: Path) -> Path:
    real, dataset = work / "real-dataset", work / "dataset"
    if not real.exists():
        mucosa.import_dataset(label_frames(data, work), real, labels=CAPSULE.names, ratio="93:7:0")
    if not dataset.exists():
        composites = write_composites(real, work / "composites")
        shutil.copytree(real, dataset)
        mucosa.import_dataset(composites, dataset, labels=CAPSULE.names)
    return dataset


def pack(run: Path, data: Path, output: Path) -> None:
    """Export the run, calibrate it, and complete its card."""
    card = mucosa.export(run, output, name="capsule").card
    counts = {credit.name: credit.samples for credit in card.training_data}
    titles = {
        "wcebleedgen": "WCEBleedGen frames, with model-labelled masks",
        "composites": "Composites generated from WCEBleedGen frames",
    }
    card.training_data = [
        DataCredit(name=title, authors=AUTHORS, terms=TERMS, samples=counts[source])
        for source, title in titles.items()
    ]
    card.training["logit_offsets"] = calibrate(output, data)
    card.limits = LIMITS
    write_json(output / CARD_FILE, card.model_dump())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public datasets")
    parser.add_argument("--work", type=Path, default=Path("out/capsule"), help="the model goes to WORK/model")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    dataset = make_dataset(options.data / "capsule", options.work)
    run = mucosa.train(dataset, options.work / "run", recipe="capsule", samples=SAMPLES)
    pack(run.folder, options.data / "capsule", options.work / "model")
    print(options.work / "model")


if __name__ == "__main__":
    main()
