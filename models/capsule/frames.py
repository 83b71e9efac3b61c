"""The training frames: which are worth keeping, and their DINOv2 patch features."""

import csv
from pathlib import Path

import cv2
import numpy as np
import timm
import torch

from mucosa.core.frame import Pixels
from mucosa.media.stills import read_image
from mucosa.media.view.capsule import find_capsule_view

SIZE = 224
PATCHES = SIZE // 14
MAX_SIMILARITY = {"normal": 0.92, "bleeding": 0.7}
"""Bleeding frames are half of the set and rare in a study, so they are thinned harder."""


def read_cells(path: Path) -> dict[str, str]:
    """Each training frame's 6 x 6 grid. Rows of other folders are for validation only."""
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {row["image"]: row["cells"] for row in rows if row["image"].startswith("wcebleedgen/")}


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


@torch.inference_mode()
def patch_features(paths: list[Path]) -> np.ndarray:
    """N x 16 x 16 x 1152: blocks 4, 8 and 12 of a frozen DINOv2-small."""
    network = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=SIZE).eval()
    mean, deviation = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    features = np.empty((len(paths), PATCHES, PATCHES, 1152), np.float16)
    for index, path in enumerate(paths):
        rgb = cv2.resize(read_image(path), (SIZE, SIZE), interpolation=cv2.INTER_AREA)
        batch = ((torch.from_numpy(rgb) / 255 - mean) / deviation).permute(2, 0, 1)[None]
        blocks = network.forward_intermediates(batch, indices=(3, 7, 11), norm=True, intermediates_only=True)
        features[index] = torch.cat(blocks, dim=1)[0].permute(1, 2, 0).numpy()
    return features
