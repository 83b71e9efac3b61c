"""The one way from a source's frames to results. `segment`, `score`, `stream` and the live view use it."""

import time
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING

from mucosa.core.frame import Frame
from mucosa.core.parallel import map_ahead, prefetch
from mucosa.core.segmentation import Segmentation
from mucosa.core.view import FieldOfView
from mucosa.runtime.confirmation import Opinion, Schedule, confirmed, is_candidate
from mucosa.runtime.network import remembering
from mucosa.runtime.preprocess import crop_view, network_input
from mucosa.runtime.recorded import RecordedVideo
from mucosa.runtime.tasks import Views

if TYPE_CHECKING:
    from mucosa.runtime.segmenter import Segmenter

_DECODED_AHEAD = 9
"""The work on a recording comes in bursts, through which the decoder must go on."""

Followed = tuple[Frame, FieldOfView | None]


class Session:
    """What is remembered from one frame of a source to the next. `Segmenter.session` makes one."""

    def __init__(self, segmenter: "Segmenter", views: Views) -> None:
        self.segmenter = segmenter
        """May be swapped for its own `with_confidence` at any time."""
        self._views = views
        self._schedule = Schedule()
        self._background = ThreadPoolExecutor(1, "mucosa-confirm")
        self._look: Future[None] | None = None
        self._opinion: Opinion | None = None
        self._rested_at = 0.0
        self._unless_unchanged = remembering(segmenter.beside_others.main)

    def view(self, frame: Frame) -> FieldOfView:
        """The next frame's field of view, for a caller that needs it before the result."""
        return self._views.follow(frame) or self._views.view_of(frame.rgb)

    def segment(self, frame: Frame, view: FieldOfView | None = None) -> Segmentation:
        """The next frame, with the least delay. In video, a confirming network is never waited for."""
        model, view = self.segmenter, view or self.view(frame)
        if frame.time_s is None or not model.beside_others.confirming_weight:
            return model.segment(frame, view)
        view = crop_view(view, model.card.input)
        quick = model.beside_others.quick(frame, view, model.decision.second_look)
        if self._is_free() and self._schedule.takes(
            frame, is_candidate(quick, model.decision, model.beside_others)
        ):
            self._look = self._background.submit(self._confirm, frame, view)
        logits = confirmed(quick, frame, view, self._opinion, model.beside_others.confirming_weight)
        return model.decode(frame, view, logits)

    def segment_beside_others(self, frame: Frame, view: FieldOfView | None = None) -> Segmentation:
        """One frame on one core, for callers that run several at a time."""
        model, (frame, view) = self.segmenter, self._cropped((frame, view))
        if model.card.task.has_lesions:
            return model.segment_beside_others(frame, view)
        return model.decode(frame, view, self._unless_unchanged(network_input(frame, view, model.card.input)))

    def stream(
        self, frames: Iterable[Frame], view: FieldOfView | None = None, skip_quiet: bool = False
    ) -> Generator[Segmentation, None, None]:
        """The next frames, one a core while another thread decodes, with the most throughput.

        With `skip_quiet`, ten frames a second are looked at until one is suspicious; see `is_skipped`.
        """
        model = self.segmenter
        needs_order = model.card.task.has_lesions and (skip_quiet or model.beside_others.confirming_weight)
        viewed = ((frame, view or self._views.follow(frame)) for frame in frames)
        with closing(prefetch(viewed, _DECODED_AHEAD if needs_order else 3)) as followed:
            for video, run in groupby(followed, lambda item: _video_of(item[0]) if needs_order else None):
                if video is None:
                    yield from map_ahead(lambda item: self.segment_beside_others(*item), run, model.at_once)
                else:
                    yield from RecordedVideo(model, skip_quiet).results(map(self._cropped, run))

    def close(self) -> None:
        self._background.shutdown()

    def _cropped(self, item: Followed) -> tuple[Frame, FieldOfView]:
        frame, view = item
        return frame, crop_view(view or self._views.view_of(frame.rgb), self.segmenter.card.input)

    def _is_free(self) -> bool:
        if self._look and self._look.done():
            self._look.result()  # Raises what went wrong there.
            self._look = None
        return not self._look and time.monotonic() >= self._rested_at

    def _confirm(self, frame: Frame, view: FieldOfView) -> None:
        began = time.monotonic()
        self._opinion = Opinion.of(frame, view, self.segmenter.beside_others)
        # It rests as long as it worked, so that on any machine it takes at most half a core from the picture.
        self._rested_at = 2 * time.monotonic() - began


def _video_of(frame: Frame) -> str | None:
    return None if frame.time_s is None else frame.source
