"""An overlay video, written in parts so that a kill costs only the last, and joined without encoding."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import av

from mucosa.core.files import atomic_path
from mucosa.media.video.overlay import OverlayWriter
from mucosa.media.video.writer import VideoWriter
from mucosa.polyps.results.schema import Checkpoint
from mucosa.polyps.tracking.tracked import Tracked

_QUEUED_FRAMES = 3


class OverlayPart(ExitStack):
    """The frames from one checkpoint to the next, drawn and encoded on a thread. `close` saves them."""

    def __init__(self, folder: Path, saved: Checkpoint, first: Tracked, keep_border: bool) -> None:
        super().__init__()
        self._saved = saved
        self._start_s = first.time_s if saved.overlay_parts_s else 0.0
        path = folder / f"{len(saved.overlay_parts_s)}.mp4"
        self._writer = self.enter_context(VideoWriter(path, saved.overlay_layout))
        self._overlay = OverlayWriter(self._writer, first.result.labels, keep_border)
        self._thread = self.enter_context(ThreadPoolExecutor(1))
        self._queue: deque[Future[None]] = deque()

    def add(self, tracked: Tracked) -> None:
        frame = (tracked.result, tracked.outlines, tracked.time_s - self._start_s)
        self._queue.append(self._thread.submit(self._overlay.add, *frame))
        if len(self._queue) > _QUEUED_FRAMES:
            self._queue.popleft().result()

    def close(self) -> None:
        while self._queue:
            self._queue.popleft().result()
        self._overlay.flush()
        super().close()
        self._saved.overlay_parts_s.append(self._start_s)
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
