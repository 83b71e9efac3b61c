"""A run folder's record: what was asked for, and how it went. Reading it needs no torch."""

from collections.abc import Collection

from pydantic import BaseModel

from mucosa.runtime.store import RunData
from mucosa.training.recipe import Recipe


class Check(BaseModel):
    """One look at the validation split, at the network's own resolution."""

    samples: int
    seconds: float
    """Spent on training steps and checks so far."""
    train_loss: float | None
    val_loss: float
    val_dice: float
    false_alarm_rate: float | None

    @property
    def merit(self) -> float:
        """What picks the checkpoint. A miss is worse than a false alarm, so those weigh little."""
        return self.val_dice - 0.05 * (self.false_alarm_rate or 0)


class RunRecord(RunData):
    """What makes two `train` calls the same run, so that the second resumes the first."""

    recipe: Recipe
    init: str | None = None
    teacher: str | None = None
    """Both are a model's name, a space, and a digest of its graph."""
    seed: int = 0

    def differences(self, other: "RunRecord", by_name: Collection[str]) -> list[str]:
        """The parts that differ. Of those in `by_name`, only what the user typed is compared."""
        return [
            part
            for part in RunRecord.model_fields
            if self._compared(part, by_name) != other._compared(part, by_name)
        ]

    def _compared(self, part: str, by_name: Collection[str]) -> object:
        value = getattr(self, part)
        if value is None or part not in by_name:
            return value
        if part == "recipe":
            return value.name, value.budget.minutes, value.budget.samples
        return value.rpartition(" ")[0]
