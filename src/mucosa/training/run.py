"""A run folder's record: what was asked for, and how it went. Reading it needs no torch."""

from pydantic import BaseModel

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


class Request(BaseModel):
    """What makes two `train` calls the same run, so that the second resumes the first."""

    data: str
    """A digest of the samples, their splits and their masks."""
    recipe: Recipe
    init: str | None = None
    teacher: str | None = None
    seed: int = 0
    folds: int | None = None


class RunRecord(Request):
    format_version: int = 1
