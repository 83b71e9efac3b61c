"""Decoding a video stream to its end, past any damage on the way."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import InputContainer

from mucosa.core.errors import InputError
from mucosa.core.frame import MAX_PIXELS
from mucosa.core.parallel import usable_cores
from mucosa.media.stills import TOO_LARGE
from mucosa.media.video.clock import Clock
from mucosa.media.video.display import Decoded

CUT_OFF = "cut off"
_DAMAGED = "damaged"
_MAX_THREADS = 8  # Each holds frames of its own.
_FRAME_THREADED = ("h264", "hevc", "vp9")
_INDEXED = ("mov", "matroska", "avi", "asf")
_NEARBY = 4
_RECENT = 32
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
    return max(readable, key=lambda stream: stream.codec_context.width * stream.codec_context.height)


class Decoder:
    """Yields every frame that can be decoded. Afterwards, `fault` says whether any were lost, and how."""

    def __init__(self, container: InputContainer, source: str, live: bool) -> None:
        self.fault: str | None = None
        self.origin: float | None = None
        """The first frame's timestamp. Once it is set, times after a `seek` count from there."""
        self.source, self.live, self._container = source, live, container
        self.is_indexed = container.format.name.split(",")[0] in _INDEXED
        self._stream = main_stream(container, source)
        self._codec = codec = self._stream.codec_context
        self._first_aspect = codec.sample_aspect_ratio
        self._refuse_if_huge(codec.width, codec.height)
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        # Frame threads are the faster kind, but each delays the picture by a frame.
        codec.thread_type = "AUTO" if codec.name in _FRAME_THREADED and not live else "SLICE"
        codec.thread_count = min(usable_cores() + (not live), _MAX_THREADS)  # One more hides their waits.

    def __iter__(self) -> Iterator[Decoded]:
        clock, unit = Clock(self.origin), float(self._stream.time_base or 0)
        usual_duration = 1 / float(self._stream.guessed_rate or _USUAL_RATE)
        stored_size = size = (0, 0)
        due_s, since_flagged = 0.0, _NEARBY
        for picture in self._pictures():
            if picture.key_frame or (picture.width, picture.height) != stored_size:
                stored_size = picture.width, picture.height
                size = max(1, round(picture.width * self._pixel_aspect())), picture.height
                self._refuse_if_huge(*size)
            ticks = picture.best_effort_timestamp
            timestamp = None if ticks is None else ticks * unit
            duration = picture.duration * unit if picture.duration > 0 else usual_duration
            time_s = clock.tick(timestamp, duration)
            # A flagged frame is no fault, nor is a pause. Together they mean that frames have been lost.
            since_flagged = 0 if picture.is_corrupt else since_flagged + 1
            if since_flagged < _NEARBY and time_s > due_s + duration / 2:
                self.fault = self.fault or _DAMAGED
            due_s = time_s + duration
            yield Decoded(picture, timestamp, time_s, size)

    def seek(self, timestamp: float) -> None:
        """Go to the last key frame at or before `timestamp`."""
        self._container.seek(round(timestamp / (self._stream.time_base or 1)), stream=self._stream)

    def _pictures(self) -> Iterator[av.VideoFrame]:
        # A broadcast-style stream may begin between two key frames, so errors before the first are no damage.
        has_begun = self.is_indexed
        sent: deque[int] = deque(maxlen=_RECENT)
        received: deque[int] = deque(maxlen=_RECENT)
        is_interlaced = False
        for packet in self._packets():
            if packet and packet.pts is not None and not packet.is_discard:
                sent.append(packet.pts)
            for picture in self._decode(packet, has_begun):
                has_begun, is_interlaced = True, picture.interlaced_frame
                received.append(picture.pts or 0)
                yield picture
        # With frame threads, PyAV ends without a word at an error among the last few frames.
        # Interlaced video cannot be checked, as its second fields may be packets of their own.
        is_checkable = self.is_indexed and self._codec.name in _FRAME_THREADED and not is_interlaced
        if is_checkable and sent and received and max(sent) > max(received):
            self.fault = self.fault or _DAMAGED

    def _decode(self, packet: av.Packet | None, is_error_damage: bool) -> list[av.VideoFrame]:
        try:
            return self._codec.decode(packet)
        except av.FFmpegError:
            if is_error_damage:
                # FFmpeg forgets the size of a picture that it refuses as too large.
                self.fault = self.fault or (_DAMAGED if self._codec.width else f"{_DAMAGED}, or {TOO_LARGE}")
            return []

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
        except IndexError:
            pass  # After the last packet, PyAV looks up streams that began midway, which it does not know.
        if incomplete:
            # Left undecoded: its error would cost the whole frames that are still inside the decoder.
            self.fault = CUT_OFF
        yield None

    def _pixel_aspect(self) -> Fraction:
        """The container's word wins over the codec's, until the codec's changes midstream."""
        current = self._codec.sample_aspect_ratio
        aspect = self._stream.sample_aspect_ratio if current == self._first_aspect else current
        return (
            Fraction(aspect.numerator, aspect.denominator) if aspect and 1 / 8 <= aspect <= 8 else Fraction(1)
        )

    def _refuse_if_huge(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise InputError(self.source, TOO_LARGE)
