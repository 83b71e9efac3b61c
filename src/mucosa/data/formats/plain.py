"""Pictures without annotations: negatives, in which nothing is a lesion, and unlabelled ones."""

from functools import partial
from pathlib import Path

import numpy as np

from mucosa.core.labels import IGNORE
from mucosa.data.formats.item import UNLABELLED, Item, Shape, Truth


def plain_item(image: Path, kind: str) -> Item:
    return Item(image, None, kind, partial(_filled, IGNORE if kind == UNLABELLED else 0))


def _filled(value: int, shape: Shape) -> Truth:
    return Truth(np.full(shape, value, np.uint8), {})
