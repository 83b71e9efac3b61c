"""Decoding a video stream to its end, past any damage on the way."""

from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import InputContainer

from mucosa.core.errors import InputError
from mucosa.core.frame import MAX_PIXELS
from mucosa.core.parallel import usable_cores
from mucosa.media.stills import _TOO_LARGE
from mucosa.media.video_clock import Clock
from mucosa.media.video_display import Decoded

CUT_OFF = "cut off"
_DAMAGED = "damaged"
_MAX_THREADS = 8  # Each holds frames of its own.
_USUAL_RATE = 25


def main_stream(container: InputContainer, source: str) -> av.VideoStream:
    """The recording itself, rather than its cover picture or preview."""
    cover = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover]
    if not streams:
        raise InputError(source, "holds sound but no video" if container.streams.audio else "holds no video")
    readable = [stream for stream in streams if stream.codec_context]
    if not readable:
        raise InputError(source, "its video codec is not supported")
    return max(readable, key=lambda stream: stream.width * stream.height)


class Decoder:
    """Yields every frame that can be decoded. Afterwards, `fault` says whether any were lost, and how."""

    def __init__(self, container: InputContainer, source: str, live: bool) -> None:
        self.fault: str | None = None
        self.source, self.live, self._container = source, live, container
        self._stream = main_stream(container, source)
        self._codec = codec = self._stream.codec_context
        self._first_aspect = codec.sample_aspect_ratio
        self._refuse_if_huge(codec.width, codec.height)
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        # Frame threads are the faster kind, but each delays the picture by a frame.
        codec.thread_type = "SLICE" if live else "AUTO"
        codec.thread_count = min(usable_cores(), _MAX_THREADS)

    def __iter__(self) -> Iterator[Decoded]:
        clock, unit = Clock(), float(self._stream.time_base or 0)
        usual_duration = 1 / float(self._stream.guessed_rate or _USUAL_RATE)
        stored_size = size = (0, 0)
        for picture in self._pictures():
            if picture.key_frame or (picture.width, picture.height) != stored_size:
                stored_size = picture.width, picture.height
                size = max(1, round(picture.width * self._pixel_aspect())), picture.height
                self._refuse_if_huge(*size)
            ticks = picture.best_effort_timestamp
            timestamp = None if ticks is None else ticks * unit
            duration = picture.duration * unit if picture.duration > 0 else usual_duration
            yield Decoded(picture, timestamp, clock.tick(timestamp, duration), size)

    def seek(self, timestamp: float) -> None:
        """Go to the last key frame at or before `timestamp`."""
        self._container.seek(round(timestamp / (self._stream.time_base or 1)), stream=self._stream)

    def _pictures(self) -> Iterator[av.VideoFrame]:
        expects_pictures = False
        for index, packet in enumerate(self._packets()):
            # A recording may begin between two key frames, and errors before the first are no damage.
            expects_pictures |= index == 0 and packet is not None and packet.is_keyframe
            try:
                pictures = self._codec.decode(packet)
            except av.FFmpegError:
                if expects_pictures:
                    self.fault = self.fault or _DAMAGED
                continue
            expects_pictures |= bool(pictures)
            yield from pictures

    def _packets(self) -> Iterator[av.Packet | None]:
        """The stream's packets, then None, which drains the decoder."""
        incomplete = None
        try:
            for packet in self._container.demux(self._stream):
                if not packet.size:
                    continue  # An empty packet would end the decoding, and AVI stores dropped frames so.
                if incomplete:
                    yield incomplete
                incomplete = packet if packet.is_corrupt else None
                if not incomplete:
                    yield packet
        except av.FFmpegError as error:
            self.fault = self.fault or f"unreadable from there on ({error.strerror})"
        if incomplete:
            # Left undecoded: its error would cost the whole frames that are still inside the decoder.
            self.fault = CUT_OFF
        yield None

    def _pixel_aspect(self) -> Fraction:
        """The container's word wins over the codec's, until the codec's changes midstream."""
        current = self._codec.sample_aspect_ratio
        aspect = self._stream.sample_aspect_ratio if current == self._first_aspect else current
        return aspect if aspect and 1 / 8 <= aspect <= 8 else Fraction(1)

    def _refuse_if_huge(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise InputError(self.source, _TOO_LARGE)
