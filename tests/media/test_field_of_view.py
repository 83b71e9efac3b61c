import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from monitor_frames import VIEW, dice, monitor

from mucosa.media.view.monitor import ViewTracker, find_view


@pytest.mark.parametrize("border", [0, 18, 255])
@pytest.mark.parametrize("scale", [1, 3])
def test_text_and_insets_lie_outside_the_view(border, scale):
    rgb, truth, _ = monitor(border=border, scale=scale)
    view = find_view(rgb)
    assert np.abs(np.array(view.box) / scale - VIEW).max() <= 6
    assert dice(view.mask, truth) > 0.98
    assert not view.blank_outside(rgb)[:, : 250 * scale].any()


def test_a_banner_that_touches_the_view_lies_outside_it():
    rgb, _, _ = monitor()
    rgb[:21] = (70, 70, 120)
    cv2.putText(rgb, "NAME", (560, 15), 0, 0.4, (255, 255, 255))
    assert find_view(rgb).box.y >= 15


def test_a_mottled_blue_panel_over_the_views_edge_does_not_widen_it():
    rgb, _, _ = monitor()
    rgb[220:, 150:300] = np.random.default_rng(0).integers(-4, 5, (140, 150, 1)) + np.array([80, 105, 205])
    assert not find_view(rgb).mask[:, :250].any()


def test_a_corner_in_shadow_and_overexposure_stay_inside():
    rgb, truth, _ = monitor()
    rgb[:130, 500:] = 0
    rgb[240:, 480:][truth[240:, 480:] > 0] = 255
    assert dice(find_view(rgb).mask, truth) > 0.98


@pytest.mark.parametrize("colour", [(0, 0, 0), (190, 90, 80), (40, 90, 200), (255, 255, 255)])
def test_a_plain_picture_is_all_view(colour):
    assert find_view(np.full((90, 120, 3), colour, np.uint8)).mask.all()


@given(st.integers(1, 200), st.integers(1, 200), st.integers(0, 99))
def test_any_picture_has_a_view_within_it(height, width, seed):
    blocks = np.random.default_rng(seed).integers(0, 2, (3, 3, 3), np.uint8) * 200
    x, y, across, down = find_view(cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST)).box
    assert 0 <= x < x + across <= width and 0 <= y < y + down <= height


def test_a_videos_view_survives_dark_frames_and_follows_a_size_change():
    rgb, truth, _ = monitor()
    half_dark = rgb.copy()
    half_dark[:, 440:] = 0
    tracker = ViewTracker()
    for frame in [rgb, *[half_dark] * 20, *[np.zeros_like(rgb)] * 20]:
        assert dice(tracker.update(frame).mask, truth) > 0.98
    larger, truth, _ = monitor(scale=2)
    assert dice(tracker.update(larger).mask, truth) > 0.98


@pytest.mark.parametrize("side", ["left", "right", "top", "bottom"])
def test_a_half_that_fades_into_shadow_stays_inside(side):
    rgb, truth, _ = monitor()
    rgb, truth = rgb[:, 240:].copy(), truth[:, 240:]
    rgb[truth == 0] = 0
    y, x = np.indices(truth.shape)
    depth = {"left": x / 400, "right": 1 - x / 400, "top": y / 360, "bottom": 1 - y / 360}[side]
    rgb = (rgb * ((depth - 0.4) / 0.2).clip(0, 1)[..., None]).astype(np.uint8)
    assert dice(find_view(rgb).mask, truth) > 0.96


@pytest.mark.parametrize("border", [(238, 232, 213), (110, 70, 45), (0, 0, 190), (128, 128, 128)])
def test_a_coloured_border_lies_outside_the_view(border):
    rgb, truth, _ = monitor(border=border)
    rgb[truth > 0] += np.random.default_rng(0).integers(0, 30, (truth.sum(), 1), np.uint8)
    assert dice(find_view(rgb).mask, truth) > 0.98


def test_dye_that_is_grey_in_patches_stays_inside():
    patches = np.random.default_rng(0).integers(0, 2, (32, 40), np.uint8).repeat(8, 0).repeat(8, 1)
    rgb = np.where(patches[..., None], (90, 110, 120), (110, 112, 113)).astype(np.uint8)
    rgb += np.random.default_rng(0).integers(0, 20, (256, 320, 1), np.uint8)
    assert find_view(rgb).mask.all()


@pytest.mark.parametrize("gap", [0, 24])
@pytest.mark.parametrize("axis", [0, 1])
def test_two_views_are_both_found(gap, axis):
    rgb, truth, _ = monitor()
    one = cv2.copyTo(rgb, truth)[20:340, 260:620]
    both = np.concatenate([one, np.zeros_like(one).take(range(gap), axis), one], axis)
    view = find_view(both)
    assert len(view.parts) == 2
    assert dice(view.mask, both[..., 0]) > 0.97
