"""A generated capsule study whose shares are known."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mucosa.capsule.visualization import class_shares
from mucosa.core.files import PathLike
from mucosa.core.frame import Pixels
from mucosa.core.labels import CAPSULE
from mucosa.media.stills import encode_jpeg
from mucosa.phantoms.capsule_frame import capsule_frame

# Position along the study, dark share, covered share: a clean start, a dark stretch, a dirtier ileum.
_COURSE = np.array(
    [
        (0.00, 0.02, 0.00), (0.15, 0.04, 0.06), (0.20, 0.02, 0.30), (0.26, 0.03, 0.04), (0.38, 0.10, 0.08),
        (0.42, 0.62, 0.05), (0.48, 0.55, 0.10), (0.52, 0.05, 0.10), (0.66, 0.04, 0.26), (0.78, 0.08, 0.66),
        (0.86, 0.04, 0.92), (0.93, 0.05, 0.42), (1.00, 0.06, 0.36),
    ]
)  # fmt: skip
_GLIMPSE_EVERY = 17


def capsule_study(frames: int = 120, seed: int = 0, size: int = 320) -> Iterator[tuple[Pixels, Pixels]]:
    """Each frame of a study, with its true mask."""
    rng = np.random.default_rng(seed)
    for index, position in enumerate(np.linspace(0, 1, frames)):
        dark, floats = (np.interp(position, _COURSE[:, 0], _COURSE[:, k]) for k in (1, 2))
        if index % _GLIMPSE_EVERY == _GLIMPSE_EVERY // 2:
            dark += 0.25  # A glimpse down the lumen: darkness that passes.
        dark, floats = rng.normal((dark, floats), 0.03).clip(0, 1).tolist()
        yield capsule_frame(rng, dark, min(floats, 1 - dark), size)


def write_capsule_study(
    folder: PathLike, frames: int = 120, seed: int = 0, size: int = 320
) -> NDArray[np.float64]:
    """Write `frame_1.jpg` and onwards. Returns each frame's true clean, dark and floats shares."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    shares = []
    for number, (rgb, mask) in enumerate(capsule_study(frames, seed, size), 1):
        (Path(folder) / f"frame_{number}.jpg").write_bytes(encode_jpeg(rgb))
        shares.append(class_shares(mask, len(CAPSULE)))
    return np.array(shares)
