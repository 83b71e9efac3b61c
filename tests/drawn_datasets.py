"""A small dataset of pale discs on tissue, which a network learns in seconds."""

import cv2
import numpy as np
from PIL import Image
from tiny_models import LESION, TISSUE

import mucosa


def drawn_dataset(folder, patients=12, **options):
    rng = np.random.default_rng(0)
    source = folder / "source"
    for name in ("images", "masks"):
        (source / name).mkdir(parents=True)
    for number in range(2 * patients):
        centre, radius = rng.integers(16, 80, 2).tolist(), int(rng.integers(10, 17))
        mask = cv2.circle(np.zeros((96, 96), np.uint8), centre, radius, 255, -1)
        texture = cv2.resize(rng.normal(0, 8, (12, 12, 1)), (96, 96))[..., None]
        rgb = (np.where(mask[..., None], LESION, TISSUE) + texture).clip(0, 255).astype(np.uint8)
        name = f"P{number // 2}_{number}.png"
        Image.fromarray(rgb).save(source / "images" / name)
        Image.fromarray(mask).save(source / "masks" / name)
    mucosa.import_dataset([source], folder / "dataset", patient_pattern=r"^(P\d+)_", **options)
    return folder / "dataset"
