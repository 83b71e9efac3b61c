"""Rebuild the bundled `capsule` model. Finished steps in the work folder are not repeated."""

import argparse
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
from calibrate import calibrate
from composites import FLOATS, compose
from devices import as_another_device
from features import patch_features
from frames import Labelled, counted_area, distinct_frames, other_devices, validation_frames
from probe import describe, draw_mask, fit_probe, patch_weights, read_targets, towards_labels

import mucosa
from mucosa.capsule.visualization import class_shares
from mucosa.core.files import write_json
from mucosa.core.labels import CAPSULE
from mucosa.media.stills import TRAINING_QUALITY, encode_jpeg, read_image, write_mask
from mucosa.runtime.card import CARD_FILE, DataCredit
from mucosa.training.recipe import load_recipe

COMPOSITES = 1000
SAMPLES = 90_000
_RESIZED = "taken to be CC BY 4.0, as resized for Capsule Vision 2024"
CREDITS = {
    "WCEBleedGen": ("Handa et al.", "CC BY 4.0, as stated on a re-export"),
    "Kvasir-Capsule": ("Smedsrud et al. 2021", _RESIZED),
    "SEE-AI": ("Yokote et al. 2023", _RESIZED),
}
LIMITS = [
    "This model is not validated against clinicians: its training and test labels are model-labelled.",
    "It was checked on still frames from PillCam and Olympus capsules, not on whole studies or other makes.",
    "Thin turbid fluid and large clear bubbles are its least certain cases.",
    "Blood counts as floats, and murky darkness may count as either dark or floats.",
    "Overexposed areas may count as clean.",
]


def label_frames(data: Path, work: Path) -> dict[str, Labelled]:
    """Let the teacher draw a mask for every frame."""
    names, held_out = [*other_devices(data), *distinct_frames(data)], set(validation_frames(data))
    pictures = [read_image(data / name) for name in names]
    views = [counted_area(rgb) for rgb in pictures]
    inputs = describe(patch_features(data, names, work / "features"), pictures, views)
    inside, (cells, shares) = patch_weights(views), read_targets(data, names)
    learned = [index for index, name in enumerate(names) if name not in held_out]
    probe = fit_probe(inputs[learned], inside[learned], cells[learned], shares[learned])
    masks = map(draw_mask, towards_labels(probe(inputs), inside, shares), views)
    return dict(zip(names, zip(pictures, masks, strict=True), strict=True))


def generate(real: dict[str, Labelled], data: Path) -> dict[str, Labelled]:
    """Composites, and the frames of `other-devices` once more, as other devices would show them."""
    rng, others = np.random.default_rng(0), other_devices(data)
    floats = {name: class_shares(mask, len(CAPSULE))[FLOATS] for name, (_, mask) in real.items()}
    bleeding = {name for name in real if "bleeding" in others.get(name, {"finding": name})["finding"]}
    bases = [name for name in real if floats[name] < 0.12]
    donors = [name for name in real if floats[name] > 0.35 and name not in bleeding]
    made = {
        f"composite_{index:04}": compose(real[rng.choice(bases)], real[rng.choice(donors)], rng)
        for index in range(COMPOSITES)
    }
    for name in (name for name in real if name in others):
        made[f"restyled_{Path(name).stem}"] = as_another_device(real[name], rng)
    return made


def make_dataset(data: Path, work: Path) -> Path:
    dataset, folder = work / "dataset", work / "frames"
    if dataset.exists():
        return dataset
    train = label_frames(data, work)
    val = {name: train.pop(name) for name in validation_frames(data)}
    shutil.rmtree(folder, ignore_errors=True)
    for split, frames in {"train": train | generate(train, data), "val": val}.items():
        (folder / split / "images").mkdir(parents=True)
        for name, (rgb, mask) in frames.items():
            stem = Path(name).stem
            (folder / split / "images" / f"{stem}.jpg").write_bytes(encode_jpeg(rgb, TRAINING_QUALITY))
            write_mask(folder / split / "masks" / f"{stem}.png", mask, CAPSULE)
    mucosa.import_dataset(folder, dataset, labels=CAPSULE.names)
    return dataset


def data_credits(data: Path) -> list[DataCredit]:
    held_out = set(validation_frames(data))
    counts = Counter(row["origin"] for name, row in other_devices(data).items() if name not in held_out)
    counts["WCEBleedGen"] = len(distinct_frames(data))
    return [
        DataCredit(
            name=f"{name}, with model-labelled masks", authors=authors, terms=terms, samples=counts[name]
        )
        for name, (authors, terms) in CREDITS.items()
    ]


def pack(run: Path, data: Path, output: Path) -> None:
    """Export the run, calibrate it, and complete its card."""
    card = mucosa.export(run, output, name="capsule").card
    card.training_data = data_credits(data)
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
    recipe = load_recipe("capsule").changed(budget={"samples": SAMPLES, "keep": "last"})
    run = mucosa.train(dataset, options.work / "run", recipe=recipe)
    pack(run.folder, options.data / "capsule", options.work / "model")
    print(options.work / "model")


if __name__ == "__main__":
    main()
