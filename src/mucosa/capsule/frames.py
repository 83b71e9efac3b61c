"""Each frame's shares, kept in 50 bytes a frame."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

ROW = np.dtype(
    [
        ("frame", "<i4"), ("file", "<i4"), ("time_s", "<f8"),
        ("clean", "<f8"), ("non_clean", "<f8"), ("dark", "<f8"), ("whole_crop", "<f8"),
        ("starts_view", "?"), ("from_capsule", "i1"),
    ]
)  # fmt: skip
"""NaN stands for a time or a dark share that is not known. `from_capsule` is 1, -1, or 0 if not asked."""


class FrameScore(NamedTuple):
    """Shares of the field of view. A model without a dark class gives no `dark` or `floats`."""

    frame: int
    source: str
    time_s: float | None
    clean: float
    dark: float | None
    floats: float | None
    whole_crop: float
    """Ju et al.'s figure: the clean share of the whole crop, whose corners count as clean."""


class FrameScores(Sequence[FrameScore]):
    """A study's frames in order. `clean`, `dark` and `floats` give one share of them all as an array."""

    def __init__(self, records: NDArray[Any], sources: Sequence[str]) -> None:
        self.records = records
        self.sources = sources

    def __len__(self) -> int:
        return len(self.records)

    def __repr__(self) -> str:
        return f"<{len(self)} frames>"

    @overload
    def __getitem__(self, index: int) -> FrameScore: ...
    @overload
    def __getitem__(self, index: slice) -> "FrameScores": ...
    def __getitem__(self, index: int | slice) -> "FrameScore | FrameScores":
        if isinstance(index, slice):
            return FrameScores(self.records[index], self.sources)
        frame, file, time_s, clean, non_clean, dark, whole_crop, *_ = self.records[index].item()
        return FrameScore(
            frame, self.sources[file], known(time_s), clean, known(dark), known(non_clean - dark), whole_crop
        )

    def numbered(self, frame: int) -> FrameScore:
        """The frame with this number, which is its position only if no bound or bad file comes before it."""
        return self[int(np.searchsorted(self.records["frame"], frame))]

    @property
    def clean(self) -> NDArray[np.float64]:
        return self.records["clean"]

    @property
    def dark(self) -> NDArray[np.float64]:
        return self.records["dark"]

    @property
    def floats(self) -> NDArray[np.float64]:
        return self.records["non_clean"] - self.dark

    @property
    def views(self) -> NDArray[np.int64]:
        """Each frame's distinct view, counted from 1. All 0 in a result of format 1."""
        return self.records["starts_view"].cumsum()

    @property
    def has_dark(self) -> bool:
        return not np.isnan(self.dark).any()


def known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
