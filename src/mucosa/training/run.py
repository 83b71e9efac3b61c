"""A run folder's record: what was asked for, and how it went. Reading it needs no torch."""

from pydantic import BaseModel

from mucosa.runtime.store import RunData, bundled_names
from mucosa.training.recipe import Recipe

FALSE_ALARM_COST = 0.05
"""In Dice, for marking every negative. A miss is worse than a false alarm, so those weigh little."""


class Validation(BaseModel):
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
        """What picks the checkpoint."""
        return self.val_dice - FALSE_ALARM_COST * (self.false_alarm_rate or 0)


class RunRecord(RunData):
    """What makes two `train` calls the same run, so that the second resumes the first."""

    recipe: Recipe
    init: str | None = None
    teacher: str | None = None
    """Both are a model's name, a space, and a digest of its graph."""
    seed: int = 0

    def differences(self, asked: "RunRecord") -> list[str]:
        """The parts in which `asked` is another run. A bundled model counts by name: upgrades change it."""
        same = {part: getattr(self, part) == value for part, value in asked if part != "format_version"}
        same["recipe"] = self.recipe.stands_for(asked.recipe)
        for role in ("init", "teacher"):
            stored, wanted = ((getattr(run, role) or "").rpartition(" ")[0] for run in (self, asked))
            same[role] |= stored == wanted and wanted in bundled_names()
        return [part for part, is_same in same.items() if not is_same]
