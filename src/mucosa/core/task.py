"""What a model or a dataset is for. Cards and datasets name it; `runtime.tasks` says how each one is run."""

from enum import StrEnum


class Task(StrEnum):
    LESIONS = "lesions"
    """Class 0 is background, and the others mark separate things on it."""
    CLEANLINESS = "cleanliness"
    """The classes divide up a capsule's whole view, and class 0 is clean mucosa."""

    @property
    def has_lesions(self) -> bool:
        return self is Task.LESIONS

    @property
    def first_counted(self) -> int:
        """The first class that figures and losses count: background is none, but clean mucosa is."""
        return int(self.has_lesions)
