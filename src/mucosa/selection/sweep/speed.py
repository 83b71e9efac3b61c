"""How many frames a second an exported model takes from picture to full-size mask, one at a time."""

import platform
import time
from collections.abc import Sequence
from itertools import cycle
from statistics import median

from mucosa.core.frame import Pixels
from mucosa.core.parallel import usable_cores
from mucosa.runtime.segmenter import Segmenter

_FEWEST_FRAMES = 5
_FEWEST_SECONDS = 1.0


def frames_a_second(model: Segmenter, pictures: Sequence[Pixels]) -> float:
    """From the median time, so that a hiccup of the machine does not count."""
    _seconds(model, pictures[0])  # The first frame also allocates memory.
    times: list[float] = []
    for picture in cycle(pictures):
        times.append(_seconds(model, picture))
        if len(times) >= _FEWEST_FRAMES and sum(times) >= _FEWEST_SECONDS:
            break
    return 1 / median(times)


def describe_machine(device: str) -> str:
    return f"{platform.system()} {platform.machine()}, usable cores: {usable_cores()}, device: {device}"


def _seconds(model: Segmenter, picture: Pixels) -> float:
    start = time.perf_counter()
    _ = model.segment(picture).mask
    return time.perf_counter() - start
