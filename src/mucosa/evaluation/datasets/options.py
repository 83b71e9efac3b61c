"""The options of `evaluate` for a dataset, as `mucosa.evaluate` describes them."""

from collections.abc import Sequence
from dataclasses import dataclass

from mucosa.core.errors import MucosaError
from mucosa.core.parallel import check_threads


@dataclass(frozen=True)
class Options:
    split: str | None = None
    by: Sequence[str] = ()
    labels: Sequence[str] = ()
    min_confidence: float | None = None
    false_alarm_rate: float | None = None
    threshold: float | None = None
    keep_trained: bool = False
    paper_measures: bool = False
    seed: int = 0
    device: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise MucosaError(f"The seed must be 0 or more, not {self.seed}.")
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise MucosaError(f"The threshold is a probability between 0 and 1, not {self.threshold:g}.")
        if (rate := self.false_alarm_rate) is not None:
            if not 0 <= rate < 1:
                raise MucosaError(f"The false-alarm rate is a share, such as 0.02 for 2%, not {rate:g}.")
            if self.min_confidence is not None:
                raise MucosaError("--false-alarm-rate chooses the minimum confidence; give only one of them.")
        check_threads(self.threads)
