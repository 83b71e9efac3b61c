"""The real frames: which are worth keeping, and how they are labelled."""

import csv
from pathlib import Path

import cv2
import numpy as np

from mucosa.core.frame import Pixels
from mucosa.core.labels import CAPSULE
from mucosa.media.stills import read_image
from mucosa.media.view.capsule import find_capsule_view

Labelled = tuple[Pixels, Pixels]
"""A picture and its mask."""

SIZE = 224
SHARES = Path(__file__).with_name("shares.csv")
MAX_SIMILARITY = {"normal": 0.92, "bleeding": 0.7}
"""Bleeding frames are half of the set and rare in a study, so they are thinned harder."""


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_cells(path: Path) -> dict[str, str]:
    """Each training frame's 6 x 6 grid. Rows of other folders are for validation only."""
    return {row["image"]: row["cells"] for row in read_rows(path) if row["image"].startswith("wcebleedgen/")}


def read_shares() -> dict[str, list[float]]:
    return {row["image"]: [float(row[name]) for name in CAPSULE.names] for row in read_rows(SHARES)}


def other_devices(data: Path) -> dict[str, dict[str, str]]:
    """Each Olympus and PillCam SB3 frame's `patient`, `origin` and `finding`."""
    return {f"other-devices/{row['image']}": row for row in read_rows(data / "other-devices" / "samples.csv")}


def validation_frames(data: Path) -> list[str]:
    """Those of every sixth Olympus patient. Neither the probe nor the network learns from them."""
    rows = other_devices(data)
    patients = sorted({row["patient"] for row in rows.values()} - {""})[2::6]
    return [name for name, row in rows.items() if row["patient"] in patients]


def similarities(pictures: list[Pixels]) -> np.ndarray:
    """The correlation of every pair of thumbnails, corners left out."""
    thumbnails = [cv2.resize(rgb[28:-28, 28:-28], (16, 16), interpolation=cv2.INTER_AREA) for rgb in pictures]
    stack = np.array(thumbnails, np.float32)
    vectors = (stack - stack.mean(axis=(1, 2), keepdims=True)).reshape(len(stack), -1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T


def distinct_frames(data: Path) -> list[str]:
    """Every frame of `cells.csv`, and the others that resemble no frame kept before them."""
    labelled = read_cells(data / "cells.csv")
    names = sorted(f"wcebleedgen/{path.name}" for path in (data / "wcebleedgen").glob("*.jpg"))
    similarity = similarities([read_image(data / name) for name in names])
    kept = [index for index, name in enumerate(names) if name in labelled]
    for index, name in enumerate(names):
        if similarity[index, kept].max() < MAX_SIMILARITY[Path(name).stem.split("_")[0]]:
            kept.append(index)
    return [names[index] for index in sorted(kept)]


def counted_area(rgb: Pixels) -> Pixels:
    """The field of view, less any black rim: that is not darkness to be learned."""
    view = find_capsule_view(rgb).mask
    return view & (cv2.erode(view, np.ones((21, 21), np.uint8)) | (rgb.max(axis=2) > 16))
