"""Finding copies and neighbouring video frames, whatever their size, compression or orientation.

Matrix products over coarse patterns shortlist a few look-alikes for each picture. Only those are then
compared in detail, sliding one over the other to allow for the endoscope's movement.
"""

from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.media.view.monitor import find_view

SIDE = 40
"""A fingerprint is a grey thumbnail of the middle of the view, with this many pixels a side."""
NEAR = 0.45
"""The likeness from which two pictures show the same scene. Unrelated frames stay below 0.4."""
SAME = 0.8
"""The likeness from which they are one picture, though cropped, scaled or saved again."""
_SHIFT = 4
_ORDER = 6
_SHORTLIST = 6
_SHORTLISTED_FROM = 0.6
_IF_TURNED = 0.9
_BLOCK = 64
# Unweighted, the light and shade that most frames share would outweigh what tells them apart.
_FINENESS = np.hypot(*np.ogrid[:_ORDER, :_ORDER]).astype(np.float32)


def fingerprint(rgb: Pixels) -> Pixels:
    x, y, width, height = find_view(rgb).box
    # Only the middle: borders and text are alike in all frames of one device.
    middle = rgb[y + height // 10 : y + height - height // 10, x + width // 10 : x + width - width // 10]
    return cv2.resize(cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def write_fingerprints(path: Path, fingerprints: list[Pixels]) -> None:
    """As `np.save` would, which needs a copy of them all and does not say that a disk is full."""
    header = {"descr": "|u1", "fortran_order": False, "shape": (len(fingerprints), SIDE, SIDE)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(each.tobytes() for each in fingerprints)


def read_fingerprints(path: Path) -> Pixels:
    try:
        return np.load(path, allow_pickle=False).reshape(-1, SIDE, SIDE)
    except Exception as error:  # NumPy passes on whatever parsing the header raises.
        raise InputError(path, f"cannot be read ({error}); import into a new folder") from error


def likeness(first: Pixels, second: Pixels) -> float:
    """The correlation of two fingerprints' detail, where they overlap best. 1 for a copy."""
    middle = _detail(second)[_SHIFT:-_SHIFT, _SHIFT:-_SHIFT]
    if middle.std() < 0.1:
        return float(np.array_equal(first, second))
    return float(cv2.matchTemplate(_detail(first), middle, cv2.TM_CCOEFF_NORMED).max())


def near_duplicates(fingerprints: list[Pixels]) -> Iterator[tuple[int, int, float]]:
    """Pairs of indices with their likeness, enough of them to connect each set of near-duplicates."""
    first_with: dict[bytes, int] = {}
    for index, thumbnail in enumerate(fingerprints):
        if (first := first_with.setdefault(blake2b(thumbnail.tobytes()).digest(), index)) != index:
            yield first, index, 1.0
    distinct = list(first_with.values())
    for a, b, turn in _look_alikes([fingerprints[index] for index in distinct]):
        score = likeness(_turned(fingerprints[distinct[a]], turn), fingerprints[distinct[b]])
        if score >= NEAR:
            yield distinct[b], distinct[a], score


def _look_alikes(fingerprints: list[Pixels]) -> Iterator[tuple[int, int, int]]:
    """For each picture, the earlier ones most like it, or like it turned or mirrored."""
    patterns = np.array([_patterns(each) for each in fingerprints])
    for start in range(1, len(patterns), _BLOCK):
        block = patterns[start : start + _BLOCK]
        earlier = patterns[: start + len(block)].reshape(-1, _ORDER**2)
        for turn in range(8):
            scores = _turned_patterns(block, turn).reshape(-1, _ORDER**2) @ earlier.T
            scores[:, start:][np.triu_indices(len(block))] = -1
            for _ in range(1 if turn else _SHORTLIST):
                best = np.arange(len(block)), scores.argmax(axis=1)
                for row in np.flatnonzero(scores[best] >= (_IF_TURNED if turn else _SHORTLISTED_FROM)):
                    yield start + int(row), int(best[1][row]), turn
                scores[best] = -1


def _patterns(thumbnail: Pixels) -> NDArray[np.float32]:
    """The weights of the coarsest cosine patterns, scaled to length 1."""
    weights = cv2.dct(thumbnail.astype(np.float32))[:_ORDER, :_ORDER] * _FINENESS
    return weights / np.maximum(np.linalg.norm(weights), 1)


def _turned(thumbnail: Pixels, turn: int) -> Pixels:
    """The three bits of `turn` transpose, flip and mirror."""
    return (thumbnail.T if turn & 4 else thumbnail)[:: -1 if turn & 2 else 1, :: -1 if turn & 1 else 1]


def _turned_patterns(patterns: NDArray[np.float32], turn: int) -> NDArray[np.float32]:
    """The patterns of `_turned` thumbnails: a flip negates every other one."""
    signs = np.resize(np.array([1, -1], np.float32), _ORDER)
    upright = patterns.transpose(0, 2, 1) if turn & 4 else patterns
    return upright * (signs[:, None] if turn & 2 else 1) * (signs if turn & 1 else 1)


def _detail(thumbnail: Pixels) -> NDArray[np.float32]:
    grey = thumbnail.astype(np.float32)
    detail = cv2.GaussianBlur(grey, (3, 3), 0.7) - cv2.blur(grey, (5, 5))
    # Evened out, so that one highlight or one dark edge cannot make a match by itself.
    return detail / (cv2.blur(np.abs(detail), (5, 5)) + 0.5)
