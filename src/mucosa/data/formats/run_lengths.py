"""COCO's run-length masks: alternating runs of 0 and 1, down the columns.

Written here because the libraries lost when given runs that stop short of the picture: pycocotools 2.0.11
and faster-coco-eval 1.7 return uninitialised memory as the mask. faster-coco-eval 1.8 refuses such runs, but
has no wheel for Intel Macs.
"""

import numpy as np

from mucosa.core.frame import Pixels
from mucosa.data.formats.item import Shape


def encode(inside: Pixels) -> list[int]:
    flat = inside.ravel(order="F") > 0
    edges = np.flatnonzero(np.diff(flat, prepend=False))
    return np.diff(edges, prepend=0, append=flat.size).tolist()


def decode(counts: list[int] | str, shape: Shape) -> Pixels:
    """Raises `ValueError` if the runs do not fill `shape`."""
    runs = _unpacked(counts) if isinstance(counts, str) else counts
    if min(runs, default=0) < 0 or sum(runs) != shape[0] * shape[1]:
        raise ValueError("its run lengths do not add up to the picture's size")
    return np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(shape, order="F")


def _unpacked(text: str) -> list[int]:
    """The compressed form: signed numbers in characters of five bits, each added to the run two before."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        code = ord(character) - 48
        if not 0 <= code < 64 or shift > 35:
            raise ValueError("its run lengths are damaged")
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            if code & 16:
                value -= 1 << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
