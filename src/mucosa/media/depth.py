"""From pictures with 16 bits a sample to 8."""

import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Pixels


def to_8_bits(values: NDArray[np.integer]) -> Pixels:
    """Frame grabbers store 10, 12 or 14 bits unscaled and do not say so; the brightest value tells."""
    values = values.clip(0, 0xFFFF).astype(np.uint16, copy=False)
    return (values >> (_bits_in_use(values) - 8)).astype(np.uint8)


def _bits_in_use(values: NDArray[np.uint16]) -> int:
    # A dark picture that was scaled up to 16 bits moves in coarse steps, and must stay dark.
    step = int(np.gcd.reduce(np.flatnonzero(np.bincount(values.ravel()))))
    brightest = int(values.max())
    return next((bits for bits in (8, 10, 12, 14) if brightest < 2**bits and step <= 2 ** (bits - 8)), 16)
