"""One contender of `speed.py`, in a process of its own so that no thread pool disturbs another."""

import os
import sys
import time
from itertools import cycle

import numpy as np

TURN_S = 1.0


def serve(make_contender) -> None:
    """For each file of frames named on stdin, print the frames a second from frame to full-size mask."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Libraries chatter on stdout.
    to_mask = make_contender()
    for line in sys.stdin:
        frames = np.load(line.strip())
        assert to_mask(frames[0]).shape == frames[0].shape[:2]
        began = time.perf_counter()
        for done, frame in enumerate(cycle(frames), 1):
            to_mask(frame)
            if (elapsed := time.perf_counter() - began) >= TURN_S and done % len(frames) == 0:
                break
        print(done / elapsed, file=answers, flush=True)
