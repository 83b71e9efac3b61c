"""Small datasets and folders of predictions, made from arrays."""

import cv2
import numpy as np
from PIL import Image
from tiny_models import BLACK, FLOATS, LESION, SECOND_LESION, TISSUE

from mucosa.core.files import write_json
from mucosa.core.labels import POLYP
from mucosa.core.tables.table import write_csv
from mucosa.media.stills import write_mask


def squares(*specs, size=64):
    """A mask with a square for each (x, y, side) or (x, y, side, class)."""
    mask = np.zeros((size, size), np.uint8)
    for x, y, side, *label in specs:
        mask[y : y + side, x : x + side] = label[0] if label else 1
    return mask


def painted(mask, labels):
    """The picture in which `tiny_models.colour_model` sees this mask."""
    palette = np.full((256, 3), TISSUE, np.uint8)
    palette[1:3] = [BLACK, FLOATS] if not labels.task.has_lesions else [LESION, SECOND_LESION]
    return palette[mask]


def textured(rgb, seed):
    """With faint folds of its own, which tell it from other pictures."""
    folds = np.random.default_rng(seed).normal(0, 6, (16, 16))
    folds = cv2.resize(folds, rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return np.clip(rgb + folds[..., None], 0, 255).astype(np.uint8)


def write_dataset(folder, masks, labels=POLYP, pictures=None, **columns):
    """Samples `s0`, `s1`... in the test split. Each of `columns` lists one value a sample."""
    write_json(folder / "dataset.json", {"format_version": 1, "labels": list(labels.names)})
    rows = []
    for n, mask in enumerate(masks):
        write_mask(folder / "masks" / f"s{n}.png", mask, labels)
        Image.fromarray(pictures[n] if pictures else painted(mask, labels)).save(folder / f"s{n}.png")
        row = {"id": f"s{n}", "patient": "", "split": "test", "image": f"s{n}.png", "mask": f"masks/s{n}.png"}
        rows.append(row | {name: values[n] for name, values in columns.items()})
    write_csv(folder / "samples.csv", list(rows[0]), rows)
    return folder


def write_predictions(folder, masks, name="s{}.png"):
    folder.mkdir(parents=True)
    for n, mask in enumerate(masks):
        Image.fromarray(mask).save(folder / name.format(n))
    return folder
