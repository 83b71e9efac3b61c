"""A network camera's pictures arrive unharmed, however it cuts them up, and wait for one frame at most."""

import io
import math
from base64 import b64encode
from itertools import islice
from threading import Event, Semaphore

import cv2
import numpy as np
import pytest
from rtsp_camera import RtspCamera, annex_b, encode

from mucosa.media.live.sources import live_source
from mucosa.media.video.reader import read_video

FPS, FRAMES, SETTLED = 10, 60, 40
X265 = "log-level=none:pools=1:frame-threads=1"


class SteppedCamera(RtspCamera):
    """Sends `head_start` frames, and after them one for each release of `turns`."""

    def __init__(self, frames, codec="H264", head_start=FRAMES + 10):
        super().__init__(frames, FPS, codec)
        self.turns = Semaphore(head_start)

    def wait_for_turn(self, index, began):
        while self.is_plugged and not self.turns.acquire(timeout=0.1):
            pass

    def fragment_bytes(self, unit):
        return 200


class EvenlyCuttingCamera(SteppedCamera):
    def fragment_bytes(self, unit):
        return math.ceil(len(unit) / math.ceil(len(unit) / 200))


def pictures():
    noise = np.random.default_rng(0).integers(0, 256, (24, 60, 3), np.uint8)
    scene = cv2.resize(noise, (480, 192), interpolation=cv2.INTER_CUBIC)
    return (np.ascontiguousarray(scene[:, 3 * index : 3 * index + 256]) for index in range(FRAMES))


def first_frames(camera, count):
    return [captured.frame for captured in islice(live_source(camera.url).capture(Event()), count)]


def assert_same(received, frames):
    expected = list(read_video(io.BytesIO(annex_b(frames)), "clip"))
    assert len(received) == len(expected) == FRAMES
    assert all(np.array_equal(got.rgb, sent.rgb) for got, sent in zip(received, expected, strict=True))
    assert np.diff([frame.time_s for frame in received]) == pytest.approx(1 / FPS, abs=0.001)


@pytest.mark.parametrize(
    ("codec", "options", "reordered"),
    [
        ("H264", {}, 0),
        ("H264", {"x264-params": "slices=4:aud=1:cabac=1"}, 0),
        ("H264", {"x264-params": "bframes=2:b-adapt=0:b-pyramid=none"}, 1),
        ("H265", {"encoder": "libx265", "x265-params": X265}, 0),
        ("H265", {"encoder": "libx265", "x265-params": f"{X265}:slices=2:hash=1"}, 0),
    ],
)
def test_a_frame_is_delivered_once_the_next_begins(codec, options, reordered):
    frames = encode(pictures(), FPS, **options)
    with SteppedCamera(frames, codec, head_start=SETTLED + 1 + reordered) as camera:
        arriving = live_source(camera.url).capture(Event())
        received = [captured.frame for captured in islice(arriving, SETTLED - 1)]
        for captured in islice(arriving, FRAMES - len(received)):
            assert len(camera.sent_at) == captured.frame.index + 2 + reordered
            received.append(captured.frame)
            camera.turns.release()
        arriving.close()
    assert_same(received, frames)


@pytest.mark.parametrize(
    ("camera_type", "options"),
    [
        (EvenlyCuttingCamera, {}),
        (SteppedCamera, {"x264-params": "slice-max-size=190"}),
        (SteppedCamera, {"x264-params": "slice-max-size=700"}),
    ],
)
def test_an_irregular_senders_pictures_are_unharmed(camera_type, options):
    frames = encode(pictures(), FPS, **options)
    with camera_type(frames) as camera:
        received = first_frames(camera, FRAMES)
    assert_same(received, frames)


def test_parameter_sets_may_come_in_the_description_alone():
    frames = encode(pictures(), FPS)
    sets = ",".join(b64encode(unit).decode() for unit in frames[0].units[:2])
    bare = [frame._replace(units=frame.units[-1:]) for frame in frames]
    camera = SteppedCamera(bare)
    camera.description = camera.description.replace("mode=1", f"mode=1;sprop-parameter-sets={sets}")
    with camera:
        received = first_frames(camera, FRAMES)
    assert_same(received, frames)


@pytest.mark.parametrize(("before", "after"), [(1, 3), (3, 1), (2, 4)])
def test_no_picture_is_harmed_when_a_sender_changes_its_slice_count(before, after):
    first, second = (encode(pictures(), FPS, **{"x264-params": f"slices={n}"}) for n in (before, after))
    frames = first[:30] + second[30:]
    assert len(frames[29].units) == before and len(frames[31].units) == after
    with SteppedCamera(frames) as camera:
        assert_same(first_frames(camera, FRAMES), frames)


class JoinedHalfwayCamera(SteppedCamera):
    """As a relay that hands a new viewer whatever packet comes next."""

    def fragments(self, unit):
        if self.sent_at:
            return super().fragments(unit)
        self.turns = Semaphore(FRAMES)
        return super().fragments(unit)[1:]


def test_a_stream_may_be_joined_halfway_through_a_picture():
    frames = encode(pictures(), FPS)
    with JoinedHalfwayCamera(frames[5:] + frames[:5]) as camera:
        received = first_frames(camera, 20)
    expected = list(read_video(io.BytesIO(annex_b(frames)), "clip"))[10:30]
    assert all(np.array_equal(got.rgb, sent.rgb) for got, sent in zip(received, expected, strict=True))
