"""The options of `evaluate` for a dataset, as `mucosa.evaluate` describes them."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    split: str | None = None
    by: Sequence[str] = ()
    labels: Sequence[str] = ()
    min_confidence: float | None = None
    seed: int = 0
    device: str = "auto"
    threads: int | None = None
