"""A frame found by its time is the frame that the model saw at that time, in any container."""

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import dicom

from mucosa.media.sources import find_sources
from mucosa.media.video.footage import Footage
from mucosa.polyps.review.edits import moment_of


def write(path, codec, frames=90, **options):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=25, options={"g": "20", "qmax": "12", **options})
        stream.codec_context.width, stream.codec_context.height = 96, 64
        for index in range(frames):
            rgb = np.random.default_rng(index).integers(0, 255, (64, 96, 3), np.uint8)
            rgb[:, :index] = 200
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb)))
        container.mux(stream.encode())
    return path


def check(path):
    [source], _ = find_sources(path)
    frames = list(source.frames())
    footage = Footage(source, 0, frames[-1].time_s + 0.04)
    for index in (70, 71, 70, 69, 3, len(frames) - 1, 0, 40, 39, 20, 19):
        frame, time_s, following = footage.at(moment_of(frames[index].time_s) / 1000)
        assert np.array_equal(frame.rgb, frames[index].rgb), index
        assert time_s == pytest.approx(frames[index].time_s, abs=1e-5)
        assert following == pytest.approx(next((each.time_s for each in frames[index + 1 :]), None), abs=1e-5)
    assert footage.at(1e4)[1] == pytest.approx(frames[-1].time_s)
    footage.close()


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "h264"), ("a.mkv", "h264"), ("a.ts", "h264"), ("a.avi", "mpeg4"), ("a.mpg", "mpeg2video")],
)
def test_seeking_and_stepping_find_the_very_frame(tmp_path, name, codec):
    check(write(tmp_path / name, codec, bf="2"))


def test_joined_recordings_whose_clock_starts_again(tmp_path):
    part = write(tmp_path / "part.ts", "h264", 60).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part + part)
    check(tmp_path / "joined.ts")


@pytest.mark.parametrize("steps_ms", [[40] * 89, [10] * 70 + [150] * 19], ids=["even", "uneven"])
def test_the_frames_of_a_dicom_file(tmp_path, steps_ms):
    pixels = np.random.default_rng(0).integers(0, 255, (90, 48, 64, 3), np.uint8)
    check(dicom(tmp_path / "a.dcm", pixels, NumberOfFrames=90, FrameTimeVector=[0, *steps_ms]))


@given(st.floats(0, 20_000))
def test_a_time_names_the_same_picture_before_and_after_it_is_stored(time_s):
    assert moment_of(time_s) == moment_of(round(time_s, 4)) == moment_of(moment_of(time_s) / 1000)
    assert abs(moment_of(time_s) / 1000 - time_s) < 0.0006
