"""One contender of a race, in a process of its own so that no thread pool disturbs another."""

import os
import sys
import time
from itertools import cycle

import numpy as np

TURN_S = 1.0


def serve(make_contender) -> None:
    """For each file named on stdin, print the frames a second: from arrays to masks, or through a video."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Libraries chatter on stdout.
    to_mask, through_file = make_contender()
    for path in map(str.strip, sys.stdin):
        began = time.perf_counter()
        if path.endswith(".npy"):
            rate = mask_rate(to_mask, np.load(path))
        else:
            rate = through_file(path) / (time.perf_counter() - began)
        print(rate, file=answers, flush=True)


def mask_rate(to_mask, frames: np.ndarray) -> float:
    assert to_mask(frames[0]).shape == frames[0].shape[:2]
    began = time.perf_counter()
    for done, frame in enumerate(cycle(frames), 1):
        to_mask(frame)
        if (elapsed := time.perf_counter() - began) >= TURN_S and done % len(frames) == 0:
            break
    return done / elapsed
