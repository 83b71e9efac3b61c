"""From masks to figures: what both tasks share. Each task's scorer adds its own part."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mucosa.core.counting import Floats, ratio
from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.core.segmentation import Segmentation
from mucosa.data.dataset import Sample, read_picture_of
from mucosa.evaluation.bootstrap import Tally
from mucosa.evaluation.confusion import SCORES, class_means, class_scores
from mucosa.evaluation.datasets.alignment import relabel, shared_labels
from mucosa.evaluation.datasets.options import Options
from mucosa.evaluation.estimates import Key, Tree, by_name
from mucosa.media.stills import read_mask


class Example(NamedTuple):
    """A sample's true mask, and its picture, which is read only if it is needed."""

    sample: Sample
    truth: Pixels
    picture: Callable[[], Pixels]


@dataclass(frozen=True, eq=False)
class Prediction:
    mask: Pixels
    labels: LabelSet
    unfiltered: Segmentation | None = None
    """From a lesion model: its result with no minimum confidence."""
    probabilities: Callable[[], NDArray[np.float32]] | None = None
    """Of any class but the first, where they are known. They are computed only if they are needed."""


@dataclass(frozen=True, eq=False, slots=True)
class Score:
    """How one prediction compares with its sample's truth. Only counts are kept."""

    sample: Sample
    confusion: NDArray[np.int64]
    """All zeros where boxes are the only truth."""


S = TypeVar("S", bound=Score)


class Scorer(ABC, Generic[S]):
    method: ClassVar[str]
    """How the main figures are averaged, as a sentence."""

    def __init__(
        self, dataset: LabelSet, predicted: Sequence[LabelSet] = (), options: Options | None = None
    ) -> None:
        self.options = options or Options()
        self.dataset_labels = dataset
        self.labels = shared_labels(dataset, predicted)

    def read(self, sample: Sample) -> Example:
        truth = read_mask(sample.mask)
        if truth.max(initial=0, where=truth != IGNORE) >= len(self.dataset_labels):
            raise InputError(sample.mask, "holds a class that the dataset does not have; import it again")
        return Example(sample, truth, cache(lambda: read_picture_of(truth, sample.image)))

    def masks(self, example: Example, prediction: Prediction) -> tuple[Pixels, Pixels]:
        """The true and the predicted mask, both in `labels`."""
        truth = relabel(example.truth, self.dataset_labels, self.labels)
        return truth, relabel(prediction.mask, prediction.labels, self.labels)

    @abstractmethod
    def score(self, example: Example, prediction: Prediction) -> S: ...

    @abstractmethod
    def main_figures(self) -> dict[Key, str]:
        """The figures that tables of patients and subgroups show, with their headings."""

    @abstractmethod
    def details(self, scores: Sequence[S], patients: Tree) -> Tree:
        """What `metrics.json` holds beside the figures. `patients` has each one's main figures."""

    def tally(self, scores: Sequence[S]) -> Tally:
        """What each sample adds to the sums that all figures are computed from."""
        confusion = np.array([score.confusion for score in scores], float)
        present = confusion.sum(axis=-1) > 0
        # An image counts towards a class's mean only if it contains the class.
        each = {name: np.where(present, values, 0.0) for name, values in class_scores(confusion).items()}
        weights = _patient_weights([score.sample for score in scores], present)
        return {
            "samples": np.ones(len(scores)),
            "confusion": confusion,
            "images": present.astype(float),
            **each,
            "patients": weights,
            "patient_dice": weights * each["dice"],
        }

    def figures(self, sums: Tally) -> Tree:
        """Each figure has the leading shape of `sums`, and is NaN where it is undefined."""
        means = {name: ratio(sums[name], sums["images"]) for name in SCORES}
        means["patient_mean_dice"] = ratio(sums["patient_dice"], sums["patients"])
        return {
            "samples": sums["samples"],
            **self._over_classes({"images": sums["images"], **means}),
            "pooled": self._over_classes(class_scores(sums["confusion"])),
        }

    def row(self, score: S) -> dict[str, Any]:
        """For `samples.csv`. A class's scores are empty where the image lacks it, so that means agree."""
        scores = class_scores(score.confusion)
        true, predicted = score.confusion.sum(axis=1).tolist(), score.confusion.sum(axis=0).tolist()
        row: dict[str, Any] = {}
        for index in self.labels.counted:
            cells = {name: float(scores[name][index]) if true[index] else None for name in SCORES}
            for name, pixels in (("true_pixels", true), ("predicted_pixels", predicted)):
                cells[name] = None if score.sample.boxes else pixels[index]
            row |= {f"{self.labels.names[index]}_{name}": value for name, value in cells.items()}
        return row

    def _over_classes(self, scores: dict[str, Floats]) -> Tree:
        """Background is left out: it fills most of a picture, so even an empty mask scores well on it."""
        first = self.labels.task.first_counted
        return {"classes": by_name(scores, self.labels.names, first), **class_means(scores, first)}


def _patient_weights(samples: Sequence[Sample], present: NDArray[np.bool_]) -> Floats:
    """For each class, weights that add up to 1 over each patient's images of it."""
    cells = [(samples[row].patient or samples[row].group, label) for row, label in np.argwhere(present)]
    images, weights = Counter(cells), np.zeros(present.shape)
    weights[present] = [1 / images[cell] for cell in cells]
    return weights
