"""An overlay video, written in parts so that a kill costs only the last, and joined without encoding."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import av

from mucosa.core.files import atomic_path
from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet
from mucosa.media.video.overlay import OverlayWriter
from mucosa.media.video.writer import VideoWriter
from mucosa.polyps.results.schema import Checkpoint
from mucosa.polyps.tracking.tracked import Tracked

_QUEUED_FRAMES = 3


class _PartWriter(VideoWriter):
    """Once closed, it can begin another file, so that one gate sees the whole video."""

    start_s = 0.0

    def begin(self, path: Path, start_s: float) -> None:
        super().__init__(path, self.layout)
        self.start_s = start_s

    def write(self, picture: Pixels | av.VideoFrame, time_s: float | None) -> None:
        super().write(picture, None if time_s is None else time_s - self.start_s)


class OverlayParts(ExitStack):
    """Draws and encodes on a thread. A part holds the frames from one checkpoint to the next."""

    def __init__(self, folder: Path, saved: Checkpoint, labels: LabelSet, keep_border: bool) -> None:
        super().__init__()
        self._folder, self._saved = folder, saved
        self._writer = self.enter_context(_PartWriter(folder, saved.overlay_layout))
        self._overlay = OverlayWriter(self._writer, labels, keep_border)
        self._thread = self.enter_context(ThreadPoolExecutor(1))
        self._queue: deque[Future[None]] = deque()

    def add(self, tracked: Tracked) -> None:
        if not self._queue:
            number = len(self._saved.overlay_parts_s)
            self._writer.begin(self._folder / f"{number}.mp4", tracked.time_s if number else 0.0)
        self._queue.append(
            self._thread.submit(self._overlay.add, tracked.result, tracked.outlines, tracked.time_s)
        )
        if len(self._queue) > _QUEUED_FRAMES:
            self._queue.popleft().result()

    def end_part(self) -> None:
        if not self._queue:
            return
        while self._queue:
            self._queue.popleft().result()
        self._overlay.flush()
        self._writer.close()
        self._saved.overlay_parts_s.append(self._writer.start_s)
        self._saved.overlay_layout = self._writer.layout


def join_parts(folder: Path, starts_s: list[float], path: Path) -> None:
    with (
        atomic_path(path.absolute()) as temporary,
        av.open(temporary, "w", format="mp4", container_options={"movflags": "+faststart"}) as joined,
    ):
        stream, last = None, -1
        for number, start_s in enumerate(starts_s):
            with av.open(folder.absolute() / f"{number}.mp4") as part:
                stream = stream or joined.add_stream_from_template(part.streams.video[0])
                for packet in part.demux():
                    if packet.pts is not None:
                        last = max(last + 1, packet.pts + round(start_s / packet.time_base))
                        packet.pts, packet.dts, packet.stream = last, last, stream
                        joined.mux(packet)
