from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from mucosa.core.frame import Frame
from mucosa.core.labels import IGNORE
from mucosa.core.view import FieldOfView
from mucosa.media.view.gate import gate
from mucosa.media.view.monitor import ViewTracker, find_view
from mucosa.media.view.scene import SceneTracker, look_at
from mucosa.media.view.video_gate import VideoGate
from mucosa.phantoms.polyp import PolypPhantom

FPS = 25
VIEW = np.s_[20:340, 240:620]
OVER_THE_VIEW, IN_THE_BORDER = (300, 90), (15, 60)


@cache
def _phantom():
    rgb = PolypPhantom(seed=3).render(40).frame.rgb
    within = rgb[find_view(rgb).box.slices]
    down, across = (side // 7 for side in within.shape[:2])
    return cv2.resize(within[down:-down, across:-across], (460, 400))


def mucosa(index=0):
    shift = 40 + round(35 * np.sin(index / 8))
    return _phantom()[shift : shift + 320, shift : shift + 380]


def room():
    """A face over a drape, with a name card."""
    rgb = np.full((320, 380, 3), (70, 130, 160), np.uint8)
    rgb[:, 300:], rgb[250:] = (215, 215, 210), (235, 235, 235)
    cv2.ellipse(rgb, (150, 130), (70, 95), 0, 0, 360, (215, 160, 135), -1)
    cv2.ellipse(rgb, (150, 90), (74, 62), 0, 180, 360, (50, 35, 25), -1)
    for x in (122, 178):
        cv2.circle(rgb, (x, 120), 9, (40, 30, 30), -1)
    cv2.line(rgb, (125, 180), (175, 180), (140, 60, 60), 6)
    return cv2.putText(rgb, "JANE DOE", (60, 300), 0, 1.3, (20, 20, 20), 3)


def screen(content, border=0):
    rgb = np.full((360, 640, 3), border, np.uint8)
    rgb[VIEW] = content
    return rgb


def write(rgb, place, text="DOE, Jane 01/02/1950", size=18, colour=(255, 255, 255)):
    """In place. Returns where the letters are."""
    image = Image.new("L", rgb.shape[1::-1])
    ImageDraw.Draw(image).text(place, text, 255, ImageFont.load_default(size))
    cover = np.asarray(image)[..., None] / 255
    rgb[:] = rgb * (1 - cover) + np.array(colour) * cover
    return cover[..., 0] > 0.3


def through_gate(pictures):
    views, video, kept = ViewTracker(), VideoGate(), []
    for index, rgb in enumerate(pictures):
        frame = Frame(rgb, time_s=index / FPS)
        video.add(frame, views.update(frame), index / FPS, kept.append)
    video.flush()
    assert [mask.shape for mask in kept] == [rgb.shape[:2] for rgb in pictures]
    return kept


@pytest.mark.parametrize("border", [0, (238, 232, 213), (110, 70, 45), (190, 90, 80)], ids=str)
@pytest.mark.parametrize("content", [mucosa, lambda: mucosa() // 10, lambda: 0, lambda: (0, 0, 200)])
def test_a_name_in_the_border_is_blanked_whatever_the_view_shows(border, content):
    rgb = screen(content(), border)
    name = write(rgb, IN_THE_BORDER, colour=(0, 0, 0) if np.max(border) > 200 else (255, 255, 255))
    assert not gate(rgb).kept[name].any()


def test_a_view_without_text_stays():
    assert gate(screen(mucosa())).kept[VIEW].mean() > 0.97


@pytest.mark.parametrize(("size", "colour"), [(11, (255, 255, 255)), (20, (255, 255, 0)), (70, (0, 255, 0))])
def test_text_over_the_view_is_blanked_and_not_counted(size, colour):
    rgb = screen(mucosa())
    name = write(rgb, OVER_THE_VIEW, "DOE 1950", size, colour)
    gated = gate(rgb)
    assert not gated.rgb[name].any()
    assert gated.kept[VIEW].mean() > 0.6
    counted = gated.counted(np.zeros(name.shape, np.uint8))
    assert (counted[name] == IGNORE).all()
    assert not counted[gated.kept > 0].any()


def test_a_room_camera_over_the_view_is_blanked():
    rgb = screen(mucosa())
    rgb[220:340, 240:380] = cv2.resize(room(), (140, 120))
    kept = gate(rgb).kept
    assert not kept[225:335, 245:375].any()
    assert kept[30:330, 490:610].mean() > 0.97


def test_of_two_views_only_the_one_inside_the_body_stays():
    rgb = np.pad(np.hstack([mucosa(), np.zeros((320, 24, 3), np.uint8), room()]), ((9, 9), (9, 9), (0, 0)))
    parts = [
        FieldOfView(rgb.shape[:2], np.float32([[x, 9], [x + 380, 9], [x + 380, 329], [x, 329]]))
        for x in (9, 413)
    ]
    kept = gate(rgb, FieldOfView.spanning(parts)).kept
    assert kept[9:329, 9:389].mean() > 0.97
    assert not kept[:, 400:].any()


@settings(max_examples=15)
@given(st.integers(1, 90), st.integers(1, 90))
def test_a_picture_of_any_size_passes(height, width):
    rgb = cv2.resize(mucosa(), (width, height))
    assert gate(rgb).rgb.shape == rgb.shape
    through_gate([rgb] * 5)


@pytest.mark.parametrize(
    ("content", "scenes"),
    [
        (mucosa, ["clear"]),
        (lambda: mucosa() // 10, ["dark"]),
        (lambda: cv2.GaussianBlur(mucosa(), (0, 0), 12), ["blurred", "wall"]),
        (room, ["outside"]),
    ],
)
def test_scenes(content, scenes):
    rgb = screen(content())
    assert look_at(Frame(rgb), find_view(screen(mucosa()))).scene() in scenes


def test_a_steady_video_is_looked_at_a_few_times_a_second():
    tracker, view, looks = SceneTracker(), find_view(screen(mucosa())), 0
    for index in range(2 * FPS):
        tracker.update(Frame(screen(mucosa(index / 4))), view, index / FPS)
        looks += tracker.has_looked
    assert looks == 8


@pytest.mark.parametrize("length", [1, 20])
def test_the_outside_is_blank_from_its_first_frame_and_mucosa_soon_returns(length):
    inside = [screen(mucosa(index)) for index in range(17)]
    shown = [mask[VIEW].mean() for mask in through_gate([*inside, *[screen(room())] * length, *inside])]
    assert min(shown[:10]) > 0.9
    assert not any(shown[17 : 17 + length])
    assert min(shown[17 + length + FPS // 3 :]) > 0.9


@pytest.mark.parametrize(("first", "last"), [(0, 3), (8, 16), (28, 45), (66, 70)])
def test_a_pop_up_is_blank_in_all_its_frames(first, last):
    pictures = [screen(mucosa(index)) for index in range(70)]
    names = [write(rgb, OVER_THE_VIEW) for rgb in pictures[first:last]]
    kept = through_gate(pictures)
    assert not any(mask[names[0]].any() for mask in kept[first:last])
    assert min(mask[VIEW].mean() for mask in kept) > 0.8


def test_a_running_clock_is_blank_after_a_fade_in_and_a_change_of_size():
    pictures = [screen(mucosa(index)) for index in range(45)]
    clocks = [write(rgb, OVER_THE_VIEW, f"09:41:{index * 7 % 60:02}") for index, rgb in enumerate(pictures)]
    pictures = [cv2.convertScaleAbs(rgb, alpha=min(index / 20, 1)) for index, rgb in enumerate(pictures)]
    kept = through_gate([*pictures, *[mucosa().copy()] * 3])
    assert not any(mask[clock].any() for mask, clock in zip(kept, clocks, strict=False))
    assert kept[-1].mean() > 0.9
