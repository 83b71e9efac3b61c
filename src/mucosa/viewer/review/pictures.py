"""The frames of a finished review, with their masks: to look at, and to export."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock

import cv2
import numpy as np

from mucosa.capsule.bounds import Bounds
from mucosa.capsule.recording import Recording
from mucosa.capsule.scorer import Scorer
from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.core.view import Box, FieldOfView
from mucosa.media.drawing import draw_mask
from mucosa.media.sources import read_frames
from mucosa.media.stills import encode_jpeg, read_image, read_mask, shrink
from mucosa.media.view.monitor import find_view
from mucosa.polyps.tracking.tracked import Tracked
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.review.contents import Contents, Item, Track
from mucosa.viewer.review.review import Review

LONGEST_SIDE = 1920
_ENLARGED_SIDE = 1200


@dataclass(frozen=True)
class Marked:
    rgb: Pixels
    """Blank outside the field of view."""
    mask: Pixels
    box: Box
    """The part worth showing."""
    labels: LabelSet

    @classmethod
    def of(cls, tracked: Tracked) -> "Marked":
        """A live frame, with the outlines that were shown on it."""
        view, labels = tracked.result.view, tracked.result.labels
        mask = np.zeros(view.shape, np.uint8)
        for seen in tracked.sightings:
            cv2.fillPoly(mask, [seen.outline.round().astype(np.int32)], labels.index(seen.finding.label))
        return cls(view.blank_outside(tracked.result.frame.rgb), mask, view.box, labels)

    def jpeg(self, longest_side: int = LONGEST_SIDE, marks: bool = True) -> bytes:
        picture = shrink(self.rgb[self.box.slices], longest_side)
        # Enlarged before the drawing rather than by the browser after it, so that lines stay fine.
        if (scale := min(longest_side, _ENLARGED_SIDE) // max(picture.shape[:2])) > 1:
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        return encode_jpeg(draw_mask(picture, self._mask_for(picture), self.labels) if marks else picture)

    def _mask_for(self, picture: Pixels) -> Pixels:
        mask, resized = self.mask[self.box.slices], np.zeros(picture.shape[:2], np.uint8)
        for index in range(1, len(self.labels)):
            if (area := cv2.inRange(mask, index, index)).any():
                resized[cv2.resize(area, resized.shape[::-1]) > 127] = index
        return resized

    def region(self, box: Box | None) -> np.ndarray:
        """Where the region with this box lies. Others may reach into the box, but only it spans it."""
        inside = np.zeros(self.mask.shape, bool)
        if box:
            count, numbers, stats, _ = cv2.connectedComponentsWithStats(self.mask[box.slices])
            spans = stats[1:, cv2.CC_STAT_WIDTH] * stats[1:, cv2.CC_STAT_HEIGHT]
            inside[box.slices] = count > 1 and numbers == 1 + spans.argmax()
        return inside

    def without(self, rejected: list[Item]) -> "Marked":
        mask = self.mask.copy()
        for item in rejected:
            mask[self.region(item.box)] = 0
        return replace(self, mask=mask)

    def reviewed(self, accepted: list[Item], rejected: list[Item]) -> Pixels:
        """Accepted regions keep their class, rejected ones are background, and the rest is not counted."""
        if not self.labels.task.has_lesions:
            return self.mask
        mask = np.where(self.without(rejected).mask > 0, IGNORE, 0).astype(np.uint8)
        for item in accepted:
            np.copyto(mask, self.mask, where=self.region(item.box))
        return mask


def study_path(review: Review) -> Path:
    """A study that came as one folder or file is called by its name."""
    first, *others = list(review.upload.iterdir()) or [review.upload]
    return review.upload if others else first


class Pictures:
    def __init__(self, review: Review, contents: Contents, capsule_model: Callable[[], Segmenter]) -> None:
        self.review, self.contents = review, contents
        self._labels = contents.card.label_set
        self._capsule_model = capsule_model
        self._study_lock = Lock()

    def frame(self, track: Track, position: int) -> Marked:
        if track.kind == "study":
            return self._study_frame(*track.places[position])
        still = self.contents.stills[position]
        rgb = next(read_frames(self.review.upload / still["source"])).rgb
        return self._marked(rgb, read_mask(self.review.result / still["mask"]), find_view(rgb))

    def of(self, item: Item) -> Marked:
        """The picture that an item lies on, with everything that was found there."""
        if not (item.image and item.mask):
            return self.frame(self.contents.tracks[item.track], int(item.best))
        rgb = read_image(self.review.result / item.image)
        return Marked(rgb, read_mask(self.review.result / item.mask), find_view(rgb).box, self._labels)

    def alone(self, item: Item) -> Marked:
        marked = self.of(item)
        return replace(marked, mask=marked.mask * marked.region(item.box)) if item.box else marked

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(Recording(study_path(self.review), Bounds.parse(None, None)), self._capsule_model(), 1)

    def _study_frame(self, number: int, time_s: float | None) -> Marked:
        """`score` keeps no masks, as a study has tens of thousands. One is quickly made again."""
        with self._study_lock:
            slots = self._scorer.recording.frames_at({number: time_s})
            for result in self._scorer.map(lambda slot, result: result, slots):
                return self._marked(result.frame.rgb, result.mask, result.view)
        raise InputError(self.review.record.name, f"frame {number} can no longer be read")

    def _marked(self, rgb: Pixels, mask: Pixels, view: FieldOfView) -> Marked:
        return Marked(view.blank_outside(rgb), mask, view.box, self._labels)
