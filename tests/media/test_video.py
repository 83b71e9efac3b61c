"""Whole recordings, as hospitals have them."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import card, cards, number_of, quarters, read_to_fault, record

from mucosa.media.sources import find_sources, read_frames
from mucosa.media.video import decoder as video_decoder
from mucosa.media.video.clock import Clock
from mucosa.media.video.reader import decode

INTERLACED_MPEG2 = {"flags": "+ildct+ilme", "qmax": "2"}


def times_of(frames):
    return [frame.time_s for frame in frames]


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"), ("a.mov", "libx264"), ("a.mkv", "libx264"), ("a.ts", "libx264"),
        ("a.m2ts", "libx264"), ("a.avi", "libx264"), ("a.avi", "mpeg4"), ("a.mpg", "mpeg2video"),
        ("a.wmv", "wmv2"), ("a.flv", "libx264"), ("a.webm", "libvpx-vp9"), ("a.h264", "libx264"),
    ],
)  # fmt: skip
def test_every_frame_arrives_in_order_with_its_time(tmp_path, monkeypatch, name, codec, threads):
    monkeypatch.setattr(video_decoder, "usable_cores", lambda: threads)
    frames = list(read_frames(record(tmp_path / name, cards(20), codec)))
    assert [number_of(frame.rgb) for frame in frames] == [frame.index for frame in frames] == list(range(20))
    assert times_of(frames) == pytest.approx(np.arange(20) / 25, abs=0.002)
    assert frames[0].source == name


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_times_come_from_timestamps_when_the_rate_varies(tmp_path, name):
    times = np.array([5.0, 5.04, 5.08, 5.5, 5.52, 7.0, 7.1, 30.0, 30.04])
    frames = read_frames(record(tmp_path / name, cards(9), times=times))
    assert times_of(frames) == pytest.approx(times - 5, abs=1e-4)


@pytest.mark.parametrize("stated", [3, 5000])
def test_a_stated_frame_count_that_lies_is_not_believed(tmp_path, stated):
    path = record(tmp_path / "a.avi", cards(12), "mpeg4")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, stated)
    struct.pack_into("<I", data, data.index(b"strh") + 40, stated)
    path.write_bytes(data)
    [source], _ = find_sources(path)
    assert source.estimated_frames() == stated
    assert len(list(source.frames())) == 12


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_rotation_and_mirror_flags_are_applied(tmp_path, turns, mirrored):
    path = record(
        tmp_path / "a.mp4", cards(3), prepare=lambda s: s.set_display_rotation(90 * turns, mirrored)
    )
    *_, last = read_frames(path)
    expected = np.rot90(card(2), turns)[:, :: -1 if mirrored else 1]
    assert last.rgb.shape == expected.shape
    assert last.rgb.flags.c_contiguous
    assert quarters(last.rgb) == pytest.approx(quarters(expected), abs=5)


@pytest.mark.parametrize(("turns", "shape"), [(0, (48, 96, 3)), (1, (96, 48, 3))])
def test_pixels_are_made_square_before_any_rotation(tmp_path, turns, shape):
    path = record(
        tmp_path / "a.mp4",
        cards(2),
        sample_aspect_ratio=Fraction(3, 2),
        prepare=lambda stream: stream.set_display_rotation(90 * turns),
    )
    assert [frame.rgb.shape for frame in read_frames(path)] == [shape] * 2


@pytest.mark.parametrize("live", [False, True])
def test_interlaced_video_has_no_combing_and_keeps_every_frame(tmp_path, live):
    pictures = np.full((6, 64, 192, 3), 30, np.uint8)
    for index, picture in enumerate(pictures):
        for field in (0, 1):
            left = 12 * (2 * index + field)
            picture[field::2, left : left + 24] = 220

    def combing(rgb):
        return np.abs(np.diff(rgb[8:-8].astype(int), axis=0)).mean()

    with av.open(record(tmp_path / "a.ts", pictures, "mpeg2video", options=INTERLACED_MPEG2)) as container:
        frames = list(decode(container, live=live))
    assert times_of(frames) == pytest.approx(np.arange(6) / 25)
    assert {frame.rgb.shape for frame in frames} == {(64, 192, 3)}
    assert max(combing(frame.rgb) for frame in frames[1:-1]) < combing(pictures[2]) / 10


@pytest.mark.parametrize("threads", [1, 4])
def test_joined_recordings_may_change_size_and_aspect_and_restart_their_clock(tmp_path, monkeypatch, threads):
    monkeypatch.setattr(video_decoder, "usable_cores", lambda: threads)
    parts = [
        record(tmp_path / "1.ts", cards(10)),
        record(tmp_path / "2.ts", cards(10, 96, 80), sample_aspect_ratio=Fraction(2)),
        record(tmp_path / "3.ts", cards(10)),
    ]
    (tmp_path / "all.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = list(read_frames(tmp_path / "all.ts"))
    assert [frame.rgb.shape[:2] for frame in frames] == [(48, 64)] * 10 + [(96, 160)] * 10 + [(48, 64)] * 10
    assert times_of(frames) == pytest.approx(np.arange(30) / 25)


@pytest.mark.parametrize(
    ("codec", "shape", "settings"),
    [
        ("libx264", (48, 64), {"colorspace": 1}),
        ("libx264", (48, 64), {"colorspace": 1, "color_range": 2}),
        ("libx264", (48, 64), {"colorspace": 1, "pix_fmt": "yuv420p10le"}),
        ("libx264", (48, 64), {"pix_fmt": "yuv422p10le"}),
        ("libx264", (720, 1280), {"colorspace": 6}),
        ("libx264", (47, 63), {"pix_fmt": "yuv444p"}),
        ("ffv1", (47, 63), {}),
        ("mjpeg", (48, 64), {"pix_fmt": "yuvj422p", "color_range": 2}),
    ],
)
def test_colours_survive_any_matrix_range_depth_and_size(tmp_path, codec, shape, settings):
    [frame] = read_frames(record(tmp_path / "a.mkv", cards(1, *shape), codec, **settings))
    assert frame.rgb.shape == (*shape, 3)
    assert frame.rgb.dtype == np.uint8
    assert quarters(frame.rgb) == pytest.approx(quarters(card()), abs=4)


def test_untagged_hd_is_taken_for_bt709(tmp_path):
    [frame] = read_frames(record(tmp_path / "a.y4m", cards(1, 720, 1280), "rawvideo", colorspace=1))
    assert quarters(frame.rgb) == pytest.approx(quarters(card()), abs=4)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.avi", "mpeg4")])
def test_one_frame_can_be_fetched(tmp_path, name, codec):
    [source], _ = find_sources(record(tmp_path / name, cards(30), codec, gop_size=8))
    for frame in list(source.frames())[::7]:
        assert np.array_equal(source.frame_at(frame.index, frame.time_s).rgb, frame.rgb)
        assert source.frame_at(frame.index).time_s == frame.time_s
        rest = [
            (each.index, each.time_s, number_of(each.rgb))
            for each in source.frames(frame.index, frame.time_s)
        ]
        assert rest == [(each.index, each.time_s, number_of(each.rgb)) for each in source.frames(frame.index)]


def test_a_known_time_spares_decoding_the_frames_before_it(tmp_path, monkeypatch):
    [source], _ = find_sources(record(tmp_path / "a.mp4", cards(200), gop_size=8))
    ticks, tick = [], Clock.tick
    monkeypatch.setattr(Clock, "tick", lambda *arguments: ticks.append(1) or tick(*arguments))
    assert [frame.index for frame in source.frames(190, 190 / 25)] == list(range(190, 200))
    assert len(ticks) < 30


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([None, None, 50, None, 54], [0, 1, 2, 3, 6]),
        ([7, 8, 8, 10, 11], [0, 1, 1.001, 3, 4]),
        ([0, 2, 1, 3], [0, 2, 2.001, 3]),
        ([100, 101, 0, 1], [0, 1, 2, 3]),
        ([0, 1, 90_000, 3, 4], [0, 1, 2, 3, 4]),
    ],
    ids=["missing", "repeated", "swapped", "restarted", "wild"],
)
def test_the_clock_mends_bad_timestamps(stamps, times):
    clock = Clock()
    assert [clock.tick(stamp, 1.0) for stamp in stamps] == times


@given(st.lists(st.none() | st.floats(-1e9, 1e9), min_size=1))
def test_times_always_rise_from_zero(stamps):
    clock = Clock()
    times = [clock.tick(stamp, 0.04) for stamp in stamps]
    assert times[0] == 0
    assert (np.diff(times) > 0).all()


@pytest.mark.parametrize(
    ("name", "count", "shape"),
    [
        ("video/pedunculated.mpg", 290, (240, 352, 3)),  # The decoder flags its last frame.
        ("video/ileocecal.mpg", 199, (240, 352, 3)),
        ("formats/video/interlaced-anamorphic.mpeg", 78, (480, 640, 3)),
    ],
)
def test_real_recordings_are_whole(shared_data, name, count, shape):
    frames, error = read_to_fault(shared_data / name)
    assert error is None
    assert [frame.rgb.shape for frame in frames] == [shape] * count


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path):
    path = record(
        tmp_path / "a.mp4", cards(3), prepare=lambda stream: stream.metadata.update(handler_name="M?ller")
    )
    assert b"M?ller" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"M?ller", "Müller".encode("latin-1")))
    assert [number_of(frame.rgb) for frame in read_frames(path)] == [0, 1, 2]
