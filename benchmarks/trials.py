"""The `default` recipe from ImageNet weights, trained on a part of the polyp dataset.

`literature` learns from Kvasir-SEG and CVC-ClinicDB alone, as most papers do, and so does YOLO26n-sem for
the same time. `unseen` leaves out PolypGen's centre C4, which holds nearly all polyp-free colon frames.
"""

import argparse
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from accuracy import measure, print_figures

import mucosa
from mucosa.core.tables.table import write_csv
from mucosa.data.dataset import Dataset, Sample, open_dataset, sample_cells
from mucosa.training.recipe import load_recipe

USUAL_SOURCES = ("kvasir-seg", "cvc-clinicdb")
UNSEEN_CENTRE = "C4"
UNSEEN_SAMPLES = 10_000
PEER_SIZE = 256
RECIPE = load_recipe("default").changed(budget={"checks": 1}, export={"second_look": True, "miss_cost": 2})
"""With `polyp`'s second look, but in 32 bits and with no limit on false alarms."""


def write_part(whole: Dataset, samples: list[Sample], folder: Path) -> Path:
    rows = [sample_cells(sample, folder.resolve()) for sample in samples]
    write_csv(folder / "samples.csv", list(rows[0]), rows)
    shutil.copyfile(whole.folder / "dataset.json", folder / "dataset.json")
    return folder


def write_for_peer(samples: list[Sample], folder: Path) -> None:
    """Training pictures are downsized beforehand, as ours are, so that its time goes to learning."""
    for sample in samples:
        rgb, mask = sample.read()
        scale = 1 if sample.split == "test" else PEER_SIZE / max(mask.shape)
        for kind, pixels, method in [
            ("images", np.ascontiguousarray(rgb[..., ::-1]), cv2.INTER_AREA),
            ("masks", mask, cv2.INTER_NEAREST_EXACT),
        ]:
            path = folder / kind / sample.split / f"{sample.id}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=method))


def literature(whole: Dataset, work: Path, arguments: argparse.Namespace) -> dict[str, dict]:
    samples = [s for s in whole.samples if s.split == "test" or s.attributes["source"] in USUAL_SOURCES]
    dataset, peer = write_part(whole, samples, work / "dataset"), work / "peer"
    run = mucosa.train(dataset, work / "run", recipe=RECIPE, minutes=arguments.minutes)
    if not (peer / "predictions").exists():
        write_for_peer(samples, peer)
        script = Path(__file__).with_name("peer_training.py")
        subprocess.run([arguments.peer_python, script, peer.resolve(), str(arguments.minutes)], check=True)
    return {
        "`default`": measure(dataset, "test", model=run),
        "YOLO26n-sem": measure(dataset, "test", predictions=peer / "predictions"),
    }


def unseen(whole: Dataset, work: Path, arguments: argparse.Namespace) -> dict[str, dict]:
    samples = [
        replace(sample, split="test") if sample.attributes.get("centre") == UNSEEN_CENTRE else sample
        for sample in whole.samples
        if sample.split != "test"
    ]
    dataset = write_part(whole, samples, work / "dataset")
    run = mucosa.train(dataset, work / "run", recipe=RECIPE, samples=UNSEEN_SAMPLES)
    return {f"without {UNSEEN_CENTRE}": measure(dataset, "test", model=run)}


def main() -> None:
    trials = {trial.__name__: trial for trial in (literature, unseen)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--dataset", type=Path, required=True, help="made by models/polyp/build.py")
    parser.add_argument("--work", type=Path, default=Path("out/trials"))
    parser.add_argument("--minutes", type=float, default=6, help="for each of `literature`'s trainings")
    parser.add_argument("--peer-python", default=".venv-peer/bin/python", help="made by `make peer`")
    arguments = parser.parse_args()
    whole = open_dataset(arguments.dataset.resolve())
    print_figures(trials[arguments.trial](whole, arguments.work / arguments.trial, arguments), "test")


if __name__ == "__main__":
    main()
