"""What evaluating a dataset gives."""

from dataclasses import dataclass, field
from typing import Any

from mucosa.core.errors import InputError
from mucosa.core.labels import LabelSet
from mucosa.evaluation.scoring import Record


@dataclass(frozen=True)
class Evaluation:
    labels: LabelSet
    metrics: dict[str, Any] = field(repr=False)
    """The contents of `metrics.json`."""
    records: list[Record] = field(repr=False)
    rival_records: list[Record] = field(repr=False)
    """The same samples as predicted by what the model is compared against, if anything."""
    skipped: list[InputError]

    def to_json(self) -> dict[str, Any]:
        return self.metrics
