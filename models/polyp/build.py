"""Rebuild the bundled polyp models. Finished steps in the work folder are not repeated."""

import argparse
import shutil
import tomllib
from pathlib import Path

import mucosa
from mucosa.core.files import write_json
from mucosa.core.tables.table import write_csv
from mucosa.runtime.card import CARD_FILE
from mucosa.training.recipe import load_recipe

STAGES = tomllib.loads(Path(__file__).with_name("stages.toml").read_text())
BUNDLED = {
    "polyp": "A real-time polyp model for colonoscopy and gastroscopy.",
    "polyp-fast": "For weak machines and large archives: twice as fast as polyp, and less accurate.",
    "polyp-accurate": "For stills and recordings: far slower than polyp, and better at unseen hospitals.",
}
SETS = {
    "kvasir-seg": ("Jha et al. 2020", "research and education"),
    "cvc-clinicdb": ("Bernal et al. 2015", "non-commercial research and education"),
    "polypgen": ("Ali et al. 2023", "CC BY 4.0, as listed by Dataset Ninja"),
    "gastric": ("Zhang et al. 2019", "CC BY 4.0"),
    "upper-gi-negatives": (
        "taken to be HyperKvasir, Borgli et al. 2020",
        "CC BY 4.0; research and education",
    ),
}
TEST_ONLY = "cvc-colondb"
CAPSULE_NEGATIVES = "capsule-negatives"
CREDITS = SETS | {CAPSULE_NEGATIVES: ("WCEBleedGen, Handa et al.", "CC BY 4.0, as stated on a re-export")}
LIMITS = [
    "Most training frames are white-light stills from the colon; a tenth are from the stomach.",
    "It misses some polyps: tiny, flat, blurred or half-hidden ones, and large ones that fill the view.",
    "It marks some bulging folds, glints and debris, and more of them at a hospital that it has not seen.",
    "It has not been validated in a clinical study, and its training data allows research use only.",
]


def make_dataset(data: Path, work: Path) -> Path:
    """The polyp sets with their given test splits, and every fourth normal capsule frame as a negative."""
    dataset, negatives = work / "dataset", work / CAPSULE_NEGATIVES
    frames = sorted((data / "capsule" / "wcebleedgen").glob("normal_*"))[::4]
    write_csv(
        negatives / "samples.csv", ["image", "split"], [{"image": f.name, "split": "train"} for f in frames]
    )
    for frame in frames:
        shutil.copyfile(frame, negatives / frame.name)
    mucosa.import_dataset([data / name for name in [*SETS, TEST_ONLY]], dataset)
    mucosa.import_dataset(negatives, dataset)
    return dataset


def train_stage(name: str, dataset: Path, work: Path) -> Path:
    settings = dict(STAGES[name])
    recipe = load_recipe(settings.pop("recipe", "default"))
    parents = {role: work / settings.pop(role) for role in ("init", "teacher") if role in settings}
    seed = list(STAGES).index(name)
    return mucosa.train(dataset, work / name, recipe=recipe.changed(**settings), seed=seed, **parents).folder


def pack(run: Path, folder: Path) -> None:
    """Export the run, and complete its card. The transformer's weights are too large to bundle."""
    card = mucosa.export(run, folder, weights=folder.name != "polyp-accurate").card
    for credit in card.training_data:
        credit.authors, credit.terms = CREDITS[credit.name]
    card.description, card.limits = BUNDLED[folder.name], LIMITS
    write_json(folder / CARD_FILE, card.model_dump())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public datasets")
    parser.add_argument("--work", type=Path, default=Path("out/polyp"), help="the models go to WORK/models")
    options = parser.parse_args()
    dataset = make_dataset(options.data, options.work)
    for name in STAGES:
        print(f"Training {name}", flush=True)
        run = train_stage(name, dataset, options.work)
        if name in BUNDLED:
            pack(run, options.work / "models" / name)


if __name__ == "__main__":
    main()
