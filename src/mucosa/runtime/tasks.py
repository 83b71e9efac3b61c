"""What differs between the tasks when a model runs: how the view is found, and how logits are decoded."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mucosa.core.frame import Frame, Pixels
from mucosa.core.labels import LabelSet
from mucosa.core.segmentation import CleanlinessMap, Segmentation
from mucosa.core.task import Task
from mucosa.core.view import FieldOfView
from mucosa.media.sources import Source
from mucosa.media.view.capsule import StudyViews, find_capsule_view
from mucosa.media.view.monitor import ViewTracker, find_view
from mucosa.runtime.card import Decision
from mucosa.runtime.regions import find_regions


class Views(Protocol):
    """The fields of view along one source."""

    def follow(self, frame: Frame) -> FieldOfView | None:
        """Takes each frame in order. None leaves the frame to `view_of`, which any thread may call."""

    def view_of(self, rgb: Pixels) -> FieldOfView: ...


class Lesions:
    view_of = staticmethod(find_view)

    @staticmethod
    def views(sources: Sequence[Source]) -> Views:
        return ViewTracker()

    @staticmethod
    def decode(
        frame: Frame, view: FieldOfView, labels: LabelSet, logits: NDArray[np.float32], decision: Decision
    ) -> Segmentation:
        return Segmentation(frame, view, labels, find_regions(logits, view, labels, decision), logits)


class Cleanliness:
    """A capsule's view must include what is dark; a lesion's need not."""

    view_of = staticmethod(find_capsule_view)

    @staticmethod
    def views(sources: Sequence[Source]) -> Views:
        return StudyViews.pooled(sources)

    @staticmethod
    def decode(
        frame: Frame, view: FieldOfView, labels: LabelSet, logits: NDArray[np.float32], decision: Decision
    ) -> Segmentation:
        return CleanlinessMap(frame, view, labels, [], logits)


TASKS: dict[Task, type[Lesions] | type[Cleanliness]] = {Task.LESIONS: Lesions, Task.CLEANLINESS: Cleanliness}
