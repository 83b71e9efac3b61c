"""The public sets that the polyp models learn from, and their terms."""

import shutil
from pathlib import Path

import mucosa
from mucosa.core.tables.table import read_table, write_csv
from mucosa.data.dataset import COLUMNS, open_dataset, sample_cells
from mucosa.data.training_pictures import TrainingPictures, fingerprint_pictures
from mucosa.media.stills import read_image

POLYPGEN = ("Ali et al. 2023", "CC BY-NC-SA 4.0")
CAPSULE_NEGATIVES = "capsule-negatives"
CREDITS = {
    "kvasir-seg": ("Jha et al. 2020", "research and education"),
    "cvc-clinicdb": ("Bernal et al. 2015", "non-commercial research and education"),
    "polypgen": POLYPGEN,
    "gastric": ("Zhang et al. 2019", "CC BY 4.0"),
    "bkai": ("Lan et al. 2021", "published for research; no licence text seen"),
    "upper-gi-negatives": (
        "taken to be HyperKvasir, Borgli et al. 2020",
        "CC BY 4.0, research and education",
    ),
    "polypgen-negatives": POLYPGEN,
    "more-negatives": (
        "taken to be HyperKvasir or Kvasir, Borgli et al. 2020; EDD2020, Ali et al. 2020",
        "CC BY 4.0, research and education; EDD2020: CC BY-NC-SA 4.0",
    ),
    CAPSULE_NEGATIVES: ("WCEBleedGen, Handa et al.", "CC BY 4.0, as stated on a re-export"),
}
TEST_ONLY = "cvc-colondb"
UNSEEN_HOSPITAL = "polypgen-negatives"
"""Its validation frames are from a centre that gives no training frame."""


def make_dataset(data: Path, work: Path) -> Path:
    """The sets with their given splits, and every eighth normal capsule frame as a negative."""
    dataset, negatives = work / "dataset", work / CAPSULE_NEGATIVES
    if dataset.exists():
        return dataset
    frames = sorted((data / "capsule" / "wcebleedgen").glob("normal_*"))[::8]
    write_csv(
        negatives / "samples.csv", ["image", "split"], [{"image": f.name, "split": "train"} for f in frames]
    )
    for frame in frames:
        shutil.copyfile(frame, negatives / frame.name)
    sources = [data / name for name in [*CREDITS, TEST_ONLY] if name != CAPSULE_NEGATIVES]
    rename = {"neoplastic": "polyp", "non-neoplastic": "polyp"}
    mucosa.import_dataset([*sources, negatives], dataset, rename=rename)
    drop_copies_of_tests(dataset)
    return dataset


def drop_copies_of_tests(folder: Path) -> None:
    """A few test pictures stand in a training split too, some of them in another set's."""
    dataset = open_dataset(folder)
    tests = TrainingPictures(fingerprint_pictures(read_image(each.image) for each in dataset.split("test")))
    kept = [each for each in dataset.samples if each.split == "test" or read_image(each.image) not in tests]
    table = read_table(folder / "samples.csv", COLUMNS)
    write_csv(table.path, table.columns, [sample_cells(each, folder) for each in kept])
