"""Small annotated folders for the importers' tests."""

import json
import zlib

import cv2
import numpy as np
from PIL import Image

import mucosa
from mucosa.data.dataset import open_dataset
from mucosa.media.stills import read_mask

SHAPE = (48, 64)
SQUARE = [[10, 10], [29, 10], [29, 29], [10, 29]]
AREA = [10, 10, 30, 10, 30, 30, 10, 30]
"""`square()` as COCO has it, with corners between the pixels."""


def picture(seed, shape=SHAPE):
    """Mottled tissue that resembles no other seed's."""
    random = np.random.default_rng(zlib.crc32(str(seed).encode()))
    coarse, fine = (
        cv2.resize(random.normal(size=(n, n)), shape[::-1], None, 0, 0, cv2.INTER_CUBIC) for n in (5, 24)
    )
    return ((1 + 0.15 * coarse + 0.08 * fine)[..., None] * (170, 100, 80)).clip(0, 255).astype(np.uint8)


def disc(value=1, centre=(30, 24), radius=12, shape=SHAPE):
    return cv2.circle(np.zeros(shape, np.uint8), centre, radius, value, cv2.FILLED)


def square(value=1):
    """What LabelMe draws for `SQUARE`."""
    mask = np.zeros(SHAPE, np.uint8)
    mask[10:30, 10:30] = value
    return mask


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def with_masks(folder, masks, suffix=".png"):
    """`images/` and `masks/` from a dictionary of masks, or from names that each get a disc."""
    for name in masks:
        save(folder / "images" / f"{name}.png", picture((folder.name, name)))
        save(folder / "masks" / f"{name}{suffix}", masks[name] if isinstance(masks, dict) else disc(255))
    return folder


def shape(label="polyp", points=SQUARE, kind="polygon", **more):
    return {"label": label, "points": points, "shape_type": kind, **more}


def labelme(folder, name, shapes, **fields):
    save(folder / f"{name}.png", picture(name))
    document = {"shapes": shapes, "imagePath": f"{name}.png", "imageHeight": SHAPE[0], "imageWidth": SHAPE[1]}
    return write(folder / f"{name}.json", document | fields)


def coco(folder, annotations, name="a", categories=((7, "polyp"),), file="coco.json"):
    save(folder / "images" / f"{name}.png", picture(name))
    document = {
        "images": [{"id": 3, "file_name": f"{name}.png", "height": SHAPE[0], "width": SHAPE[1]}],
        "categories": [{"id": number, "name": label} for number, label in categories],
        "annotations": [{"image_id": 3, "category_id": 7} | each for each in annotations],
    }
    return write(folder / "annotations" / file, document)


def voc(*boxes, prolog=""):
    objects = "".join(
        f"<object><name>Polyp</name><bndbox><xmin>{a}</xmin><ymin>{b}</ymin><xmax>{c}</xmax><ymax>{d}</ymax>"
        "</bndbox></object>"
        for a, b, c, d in boxes
    )
    return f"{prolog}<annotation><filename>old.jpg</filename>{objects}</annotation>"


class Imported:
    """Runs an import, and holds its summary and the dataset."""

    def __init__(self, sources, output=None, **options):
        first = sources[0] if isinstance(sources, list) else sources
        self.summary = mucosa.import_dataset(sources, output or first.parent / "dataset", **options)
        self.dataset = open_dataset(self.summary.folder)
        self.labels = self.dataset.labels.names
        self.samples = {sample.id: sample for sample in self.dataset.samples}
        self.splits = {name: sample.split for name, sample in self.samples.items()}
        self.warnings = "\n".join(self.summary.warnings)
        self.skipped = {p.source.replace("\\", "/").rsplit("/")[-1]: p.reason for p in self.summary.skipped}

    def mask(self, name):
        return read_mask(self.samples[name].mask)


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
