"""All that is measured of each frame of a study, as rows of `frames.ROW`."""

import math
from collections.abc import Iterator

from mucosa.capsule.distinct_views import Lingering, Sketch
from mucosa.capsule.journal import Journal
from mucosa.capsule.recognition import is_from_capsule
from mucosa.capsule.recording import StudyFrame
from mucosa.capsule.scorer import Scorer
from mucosa.capsule.visualization import shares_of
from mucosa.core.segmentation import Segmentation

_ASKED_FRAMES = 16
"""About so many, spread over the study, vote on whether it is a capsule's."""


def score_rows(scorer: Scorer, journal: Journal, estimated_frames: int) -> Iterator[tuple]:
    """The rows that the journal lacks, in order."""
    step, lingering = max(1, estimated_frames // _ASKED_FRAMES), Lingering()

    def measure(frame: StudyFrame, result: Segmentation) -> tuple[tuple, Sketch, int]:
        place = frame.number, frame.file, math.nan if frame.time_s is None else frame.time_s
        vote = 0 if frame.number % step else 1 if is_from_capsule(result.frame, result.view) else -1
        return (*place, *shares_of(result)), Sketch(result.frame, result.view), vote

    # The view in which an earlier run stopped may go on, so its first frame is looked at again.
    frames = scorer.recording.frames(lambda n: journal.lacks(n) or n == journal.last_view_start)
    for row, sketch, vote in scorer.map(measure, frames):
        starts_view = not lingering.repeats(sketch)
        if journal.lacks(row[0]):
            yield *row, starts_view, vote
