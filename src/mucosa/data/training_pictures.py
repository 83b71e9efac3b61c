"""Recognising the pictures that a model was trained on, from fingerprints that its card can carry.

A fingerprint is 24 bytes: the side of each of 192 fixed, random planes on which a picture's detail lies.
A copy flips few of these bits, and any other picture about half. So few bits cannot rebuild a picture.
Cards store them, so how they are made may not change, nor lean on the view finder, which does.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from functools import cache
from hashlib import shake_256

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels

_BITS = 192
_MOST_FLIPPED = 30
_ALIKE, _CROWD, _MOST_FLIPPED_IN_CROWD = 50, 5, 12
"""Among many look-alikes, such as phantoms with one backdrop, a copy must be closer."""
_WORKING_SIDE = 128
_SIDE = 32
_FAINT, _LEAST_DETAILED = 0.1, 0.7
_BORDER_LEVELS = (32, 24, 44)
"""How bright a border can be. The first is stored; the others find a copy whose dim edge is judged anew."""


def fingerprint_pictures(pictures: Iterable[Pixels]) -> str:
    """What a card stores of these whole RGB pictures."""
    return _encoded(_fingerprints(rgb, _BORDER_LEVELS[:1])[0].tobytes() for rgb in pictures)


def join_fingerprints(*stored: str) -> str:
    return _encoded(row.tobytes() for text in stored for row in _decoded(text))


class TrainingPictures:
    """`rgb in TrainingPictures(stored)`: is it one of them, though resized, saved again or turned?"""

    def __init__(self, stored: str) -> None:
        self._words = _decoded(stored).T.copy()

    def __contains__(self, rgb: Pixels) -> bool:
        flipped = np.bitwise_count(_fingerprints(rgb, _BORDER_LEVELS)[..., None] ^ self._words)
        distances = flipped.sum(axis=1, dtype=np.uint8).min(axis=0)
        is_crowded = np.count_nonzero(distances <= _ALIKE) >= _CROWD
        return bool((distances <= (_MOST_FLIPPED_IN_CROWD if is_crowded else _MOST_FLIPPED)).any())


def _fingerprints(rgb: Pixels, border_levels: Sequence[int]) -> NDArray[np.uint64]:
    """The picture's own, then those that it would have if turned or mirrored."""
    size = (_WORKING_SIDE, _WORKING_SIDE)
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    details = [_detail(grey, level) for level in border_levels]
    if np.mean(np.abs(details[0]) > _FAINT) < _LEAST_DETAILED:
        # Drawings and blank frames have too little to tell them apart, so only exact copies count.
        return np.frombuffer(shake_256(rgb.tobytes()).digest(_BITS // 8), np.uint64)[None]
    turned = [np.rot90(side, turn) for each in details for side in (each, each.T) for turn in range(4)]
    return np.packbits(np.reshape(turned, (-1, _SIDE**2)) @ _planes() > 0, axis=-1).view(np.uint64)


def _detail(grey: Pixels, border_level: int) -> NDArray[np.float32]:
    """Folds and vessels in the middle of the lit part. Borders and text are alike in a device's frames."""
    lit = grey > border_level
    (left, right), (top, bottom) = (_middle(lit.sum(axis=axis)) for axis in (0, 1))
    middle = grey[top:bottom, left:right].astype(np.float32)
    small = cv2.resize(middle, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(small, (0, 0), 1) - cv2.GaussianBlur(small, (0, 0), 2)
    # Evened out, so that one highlight or one dark edge cannot make a match by itself.
    return detail / (cv2.GaussianBlur(np.abs(detail), (0, 0), 2) + 0.3)


def _middle(lit: NDArray[np.int_]) -> tuple[int, int]:
    inside = np.flatnonzero(lit >= lit.max() / 3)
    margin = (inside[-1] - inside[0]) // 8
    return inside[0] + margin, inside[-1] + 1 - margin


@cache
def _planes() -> NDArray[np.float32]:
    """From a hash, since NumPy does not promise the same random numbers in every version."""
    bits = np.unpackbits(np.frombuffer(shake_256(b"mucosa").digest(_SIDE**2 * _BITS // 8), np.uint8))
    return bits.reshape(_SIDE**2, _BITS).astype(np.float32) * 2 - 1


def _encoded(fingerprints: Iterable[bytes]) -> str:
    """Sorted, so that their order says nothing of patients."""
    return b64encode(b"".join(sorted(set(fingerprints)))).decode()


def _decoded(stored: str) -> NDArray[np.uint64]:
    return np.frombuffer(b64decode(stored), np.uint64).reshape(-1, _BITS // 64)
