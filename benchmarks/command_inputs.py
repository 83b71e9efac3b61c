"""Inputs of any size for `commands.py`. Each is made when first asked for."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
from capsule_speed import make_study
from PIL import Image

import mucosa
from mucosa.core.tables.table import write_csv
from mucosa.phantoms.polyp import PolypPhantom
from mucosa.selection.criteria import PAPER

FPS = 30
SWEEP_RECIPE = 'extends = "yan2023"\n[network]\npretrained = false\n[input]\nsize = 128\n'


class Inputs:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self.scratch = data, scratch
        # The datasets serve several rows.
        self.annotated, self.dataset = cache(self._annotated), cache(self._dataset)

    def image(self, thousands_of_pixels: int) -> Path:
        picture = Image.open(min((self.data / "polypgen" / "images").iterdir()))
        scale = (1000 * thousands_of_pixels / (picture.width * picture.height)) ** 0.5
        path = self.scratch / f"image-{thousands_of_pixels}.jpg"
        picture.resize([round(side * scale) for side in picture.size]).save(path, quality=90)
        return path

    def stills(self, count: int) -> Path:
        return self.annotated(count) / "images"

    def predictions(self, count: int) -> Path:
        folder = self.scratch / f"predictions-{count}"
        mucosa.segment(self.stills(count), folder, overlay=False)
        return folder / "masks"

    def result(self, count: int) -> Path:
        return mucosa.segment(self.stills(count), self.scratch / f"result-{count}").folder

    def video(self, frames: int) -> Path:
        path = self.scratch / f"video-{frames}.mp4"
        PolypPhantom((1920, 1080), frames / FPS, FPS).write(path)
        return path

    def study(self, frames: int) -> Path:
        exports = sorted((self.data / "capsule" / "raw-576").glob("*.jpg"))
        return make_study(self.scratch / f"study-{frames}", exports, frames)

    def varied_study(self, frames: int) -> Path:
        """No frame twice, so that `sample` has something to pick from."""
        files = _spread(self.data / "capsule" / "wcebleedgen", frames)
        return _copied(files, self.scratch / f"varied-{frames}")

    def table(self, candidates: int) -> Path:
        values = np.random.default_rng(0).uniform(1, 100, (candidates, len(PAPER))).tolist()
        rows = ({"name": f"model {n}", **dict(zip(PAPER, row, strict=True))} for n, row in enumerate(values))
        path = self.scratch / f"table-{candidates}.csv"
        write_csv(path, ["name", *PAPER], rows)
        return path

    def sweep_recipe(self) -> Path:
        """Random weights cost as much as pretrained ones, and need no download."""
        path = self.scratch / "sweep.toml"
        path.write_text(SWEEP_RECIPE)
        return path

    def _annotated(self, count: int) -> Path:
        folder = self.scratch / f"annotated-{count}"
        for kind in ("images", "masks"):
            _copied(_spread(self.data / "polypgen" / kind, count), folder / kind)
        return folder

    def _dataset(self, count: int) -> Path:
        folder = self.scratch / f"dataset-{count}"
        mucosa.import_dataset(self.annotated(count), folder)
        return folder


def _spread(folder: Path, count: int) -> list[Path]:
    files = sorted(folder.iterdir(), key=lambda path: path.stem)
    return [files[number * len(files) // count] for number in range(count)]


def _copied(files: list[Path], folder: Path) -> Path:
    folder.mkdir(parents=True)
    for file in files:
        shutil.copy(file, folder)
    return folder
