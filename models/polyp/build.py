"""Rebuild the bundled polyp models. Finished steps in the work folder are not repeated."""

import argparse
import shutil
from pathlib import Path

import mucosa
from mucosa.core.tables.table import write_csv
from mucosa.training.recipe import load_recipe

SETS = [
    "kvasir-seg",
    "cvc-clinicdb",
    "polypgen",
    "gastric",
    "bkai",
    "upper-gi-negatives",
    "polypgen-negatives",
    "more-negatives",
    "cvc-colondb",
]
CAPSULE_NEGATIVES = "capsule-negatives"
RUNS = {
    "transformer": ("polyp-accurate", {"budget": {"samples": 24_000, "checks": 3, "keep": "last"}}),
    "light": (
        "default",
        {"budget": {"samples": 130_000, "checks": 4, "keep": "last"}, "export": {"compute_bits": 8}},
    ),
}


def make_dataset(data: Path, work: Path) -> Path:
    dataset, negatives = work / "dataset", work / CAPSULE_NEGATIVES
    if dataset.exists():
        return dataset
    frames = sorted((data / "capsule" / "wcebleedgen").glob("normal_*"))[::8]
    write_csv(
        negatives / "samples.csv", ["image", "split"], [{"image": f.name, "split": "train"} for f in frames]
    )
    for frame in frames:
        shutil.copyfile(frame, negatives / frame.name)
    rename = {"neoplastic": "polyp", "non-neoplastic": "polyp"}
    mucosa.import_dataset([*(data / name for name in SETS), negatives], dataset, rename=rename)
    return dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public datasets")
    parser.add_argument("--work", type=Path, default=Path("out/polyp"), help="the models go to WORK/models")
    parser.add_argument("--only", nargs="*", default=list(RUNS))
    options = parser.parse_args()
    dataset = make_dataset(options.data, options.work)
    for name in options.only:
        recipe, changes = RUNS[name]
        mucosa.train(dataset, options.work / name, recipe=load_recipe(recipe).changed(**changes))


if __name__ == "__main__":
    main()
