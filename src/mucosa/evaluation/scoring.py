"""Comparing predicted masks with a dataset's, one sample at a time. Only counts are kept."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mucosa.capsule.visualization import class_shares, whole_crop_share
from mucosa.core.errors import InputError, InputErrors
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.core.parallel import map_ahead
from mucosa.core.progress import Progress, no_progress
from mucosa.core.view import FieldOfView
from mucosa.data.dataset import Sample, read_picture_of
from mucosa.evaluation.alignment import class_table, relabel, scoring_labels
from mucosa.evaluation.confusion import confusion_matrix
from mucosa.evaluation.lesions import LesionMatch, match_lesions
from mucosa.media.stills import read_mask
from mucosa.media.view.capsule import find_capsule_view
from mucosa.runtime.segmenter import Segmenter


class Cleanliness(NamedTuple):
    """A capsule frame's clean share of the field of view, and of the whole crop as Ju et al. count it."""

    true: float
    predicted: float
    whole_crop_true: float
    whole_crop_predicted: float


@dataclass(frozen=True, eq=False, slots=True)
class Record:
    sample: Sample
    confusion: NDArray[np.int64]
    """All zeros where boxes are the only truth."""
    lesions: LesionMatch = LesionMatch((), {})  # noqa: RUF009
    cleanliness: Cleanliness | None = None

    @property
    def is_negative(self) -> bool:
        return not self.lesions.lesions and bool(self.confusion.any())


class Predictor(Protocol):
    @property
    def labels(self) -> LabelSet: ...

    def mask(self, sample: Sample, shape: tuple[int, ...], picture: Callable[[], Pixels]) -> Pixels:
        """Class indices of this `shape`. `picture` reads the sample's image, if that is needed."""


@dataclass(frozen=True)
class ModelMasks:
    segmenter: Segmenter

    @property
    def labels(self) -> LabelSet:
        return self.segmenter.labels

    def mask(self, sample: Sample, shape: tuple[int, ...], picture: Callable[[], Pixels]) -> Pixels:
        return self.segmenter.segment(picture()).mask


@dataclass(frozen=True)
class Scorer:
    """Scores one predictor on samples whose masks hold `dataset_labels`, in terms of `labels`."""

    predictor: Predictor
    dataset_labels: LabelSet
    labels: LabelSet
    threads: int | None = None
    """How many samples are scored side by side. That is fastest with a model loaded for one thread."""

    def __post_init__(self) -> None:
        class_table(self.predictor.labels, self.labels)  # Refuses labels that do not match, before any work.

    def records(self, samples: Sequence[Sample], progress: Progress) -> Iterator[Record | InputError]:
        for done, outcome in enumerate(map_ahead(self._record, samples, self.threads), 1):
            progress("Evaluating", done, len(samples))
            yield outcome

    def masks(self, sample: Sample) -> tuple[Pixels, Pixels, FieldOfView | None]:
        """The true and the predicted mask and, for a capsule frame, its field of view."""
        truth = read_mask(sample.mask)
        if truth.max(initial=0, where=truth != IGNORE) >= len(self.dataset_labels):
            raise InputError(sample.mask, "holds a class that the dataset does not have; import it again")
        picture = cache(lambda: read_picture_of(truth, sample.image))
        predicted = self.predictor.mask(sample, truth.shape, picture)
        return (
            relabel(truth, self.dataset_labels, self.labels),
            relabel(predicted, self.predictor.labels, self.labels),
            find_capsule_view(picture()) if not self.labels.task.has_lesions else None,
        )

    def _record(self, sample: Sample) -> Record | InputError:
        try:
            truth, predicted, view = self.masks(sample)
        except InputError as problem:
            return problem.with_traceback(None)  # A traceback would keep the sample's pixels alive.
        record = score_masks(sample, truth, predicted, self.labels, view)
        if not (record.confusion.any() or sample.boxes or (truth == IGNORE).all()):
            return InputError(sample.image, "its predicted mask leaves every annotated pixel uncounted (255)")
        return record


def score_model(
    segmenter: Segmenter, samples: Sequence[Sample], labels: LabelSet, progress: Progress = no_progress
) -> list[Record]:
    """One record for each of `samples`, whose masks hold `labels`. Every sample must be readable."""
    scorer = Scorer(ModelMasks(segmenter), labels, scoring_labels(labels, [segmenter.labels]))
    outcomes = list(scorer.records(samples, progress))
    if problems := [outcome for outcome in outcomes if isinstance(outcome, InputError)]:
        raise InputErrors("Some samples cannot be read:", problems)
    return [outcome for outcome in outcomes if isinstance(outcome, Record)]


def score_masks(
    sample: Sample, truth: Pixels, predicted: Pixels, labels: LabelSet, view: FieldOfView | None = None
) -> Record:
    """Score two masks of the same labels. `view` is a capsule frame's field of view."""
    if not labels.task.has_lesions:
        view = view or FieldOfView.whole((truth.shape[0], truth.shape[1]))
        return _score_cleanliness(sample, counted_in_view(truth, view), predicted, len(labels), view)
    # Where a prediction says "not counted" it marks no lesion; it cannot excuse itself.
    predicted = predicted * (predicted != IGNORE)
    confusion = confusion_matrix(truth, predicted, len(labels))
    return Record(sample, confusion * (not sample.boxes), match_lesions(truth, predicted, sample.boxes))


def counted_in_view(truth: Pixels, view: FieldOfView) -> Pixels:
    """A capsule mask without what lies outside the view, unless it already says where its view ends."""
    corners = truth[[0, 0, -1, -1], [0, -1, 0, -1]]
    return truth if (corners == IGNORE).all() else np.where(view.mask, truth, np.uint8(IGNORE))


def _score_cleanliness(
    sample: Sample, truth: Pixels, predicted: Pixels, classes: int, view: FieldOfView
) -> Record:
    confusion = confusion_matrix(truth, predicted, classes)
    if not confusion.any():
        return Record(sample, confusion)
    predicted = np.where(truth == IGNORE, truth, predicted)
    clean = [float(class_shares(mask, classes)[0]) for mask in (truth, predicted)]
    whole_crop = [whole_crop_share(share, view) for share in clean]
    return Record(sample, confusion, cleanliness=Cleanliness(*clean, *whole_crop))
