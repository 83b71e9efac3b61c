"""Video frames that stay in their planes must give what their RGB pictures give."""

import pickle
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from lesion_clips import monitor
from recordings import card, cards, quarters, record
from tiny_models import colour_model

import mucosa
from mucosa.core.frame import Frame
from mucosa.core.labels import LabelSet
from mucosa.core.view import Box
from mucosa.media.drawing import overlay
from mucosa.media.sources import read_frames
from mucosa.media.video import yuv
from mucosa.media.video.overlay import OverlayWriter
from mucosa.media.video.writer import VideoWriter


@pytest.fixture
def model(tmp_path):
    return mucosa.load(colour_model(tmp_path / "model", size=64))


@pytest.fixture(params=[yuv.BT601, yuv.BT709])
def frame(request, tmp_path):
    [frame] = read_frames(record(tmp_path / "a.mp4", [monitor((200, 120, 30))], colorspace=request.param))
    assert isinstance(frame, yuv.YuvFrame)
    return frame


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("box", [Box(0, 0, 90, 70), Box(3, 5, 81, 63), Box(40, 30, 8, 8)])
@pytest.mark.parametrize(
    "settings",
    [{}, {"colorspace": 1}, {"colorspace": 5}, {"color_range": 2}, {"pix_fmt": "yuv420p10le"}],
    ids=str,
)
def test_a_part_is_the_same_from_the_planes_as_from_rgb(tmp_path, settings, box, smooth):
    picture = cv2.GaussianBlur(card(0, 70, 90), (0, 0), 5)
    [frame] = read_frames(record(tmp_path / "a.mp4", [picture], **settings))
    part = frame.resized(box, (24, 16), smooth).astype(int)
    difference = np.abs(part - Frame(frame.rgb).resized(box, (24, 16), smooth))
    assert difference.mean() < 2 and difference.max() <= 8


def test_a_frame_can_be_changed_copied_and_pickled_like_any_other(frame):
    later = pickle.loads(pickle.dumps(replace(frame, index=7)))
    assert (later.index, later.source, later.shape) == (7, "a.mp4", frame.shape)
    assert np.array_equal(later.rgb, frame.rgb)
    frame.rgb[:] = 9
    assert (frame.resized(Box(0, 0, 320, 240), (8, 8)) == 9).all()


def test_a_video_without_findings_is_converted_to_rgb_only_to_look_for_text(tmp_path, model, monkeypatch):
    clip = tmp_path / "a.mp4"
    with VideoWriter(clip) as writer:  # A smaller view is cheaper to shrink from RGB.
        for _ in range(6):
            writer.write(cv2.resize(monitor(), None, fx=2, fy=2), None)
    monkeypatch.setattr(yuv, "to_rgb", to_rgb := Mock(wraps=yuv.to_rgb))
    assert mucosa.segment(clip, tmp_path / "out", model=model).frames == 6
    assert to_rgb.call_count <= 2


def test_the_model_finds_the_same_in_both(frame, model):
    [from_planes] = model.stream([frame])
    [from_rgb] = model.stream([Frame(frame.rgb, time_s=0)])
    assert from_planes.view.box == from_rgb.view.box
    assert np.count_nonzero(from_planes.mask != from_rgb.mask) < 0.02 * from_rgb.mask.sum()


@pytest.mark.parametrize("keep_border", [False, True])
@pytest.mark.parametrize("shift", [(0, 0), (-120, 3), (101, 107), (-200, -120), (999, 0), (0, -999)], ids=str)
def test_the_overlay_looks_the_same_on_the_planes(frame, model, keep_border, shift):
    result = model.segment(frame)
    outlines = [("polyp", result.regions[0].outline + np.float32(shift))]
    before = frame.picture.to_ndarray()
    written = []
    sink = SimpleNamespace(write=lambda picture, time_s: written.append(picture))
    writer = OverlayWriter(sink, result.labels, keep_border)
    writer.add(result, outlines, 0)
    writer.flush()
    drawn = yuv.to_rgb(*written)
    expected = overlay(result, keep_border, outlines)
    # Colour has half the resolution in video, so the two agree only over a few pixels.
    assert cv2.absdiff(cv2.blur(drawn, (7, 7)), cv2.blur(expected, (7, 7))).max() <= 20
    assert keep_border or shift[0] < 0 or not drawn[:, :70].any()
    assert np.array_equal(frame.picture.to_ndarray(), before)


@pytest.mark.parametrize("first", [yuv.BT601, yuv.BT709])
def test_pictures_of_any_matrix_keep_their_colours_in_one_video(tmp_path, first):
    frames = [
        next(read_frames(record(tmp_path / f"{number}.mp4", cards(1, height, 64), colorspace=matrix)))
        for number, (matrix, height) in enumerate(
            [(first, 48), (yuv.BT601, 48), (yuv.BT709, 48), (first, 50)]
        )
    ]
    with VideoWriter(tmp_path / "all.mp4") as writer:
        for picture in [*(frame.picture for frame in frames), card()]:
            writer.write(picture, None)
    colours = np.array([quarters(frame.rgb) for frame in read_frames(tmp_path / "all.mp4")])
    assert colours == pytest.approx(np.array([quarters(card())] * 5), abs=6)


def test_overlays_of_several_kinds_of_lesion_have_a_legend(frame, model):
    result = replace(model.segment(frame), labels=LabelSet(("background", "polyp", "ulcer")))
    written = []
    writer = OverlayWriter(SimpleNamespace(write=lambda picture, _: written.append(picture)), result.labels)
    writer.add(result, [], 0)
    writer.flush()
    still, video = (picture[-40:, :70] for picture in (overlay(result), yuv.to_rgb(*written)))
    assert np.count_nonzero(still.any(axis=2)) > 100
    assert cv2.absdiff(cv2.blur(still, (7, 7)), cv2.blur(video, (7, 7))).max() <= 30
    assert not overlay(model.segment(frame))[-40:, :70].any()
