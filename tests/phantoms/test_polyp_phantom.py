import cv2
import numpy as np
import pytest

import mucosa
from mucosa.media.sources import read_frames
from mucosa.media.view.monitor import find_view
from mucosa.phantoms.polyp import PolypPhantom

SMALL = (161, 111)


@pytest.fixture(scope="module")
def phantom():
    return PolypPhantom(SMALL, seconds=16, fps=4)


def test_the_polyp_comes_and_goes_once_a_period(phantom, tmp_path):
    truth = phantom.write(tmp_path / "a.mp4")
    assert [frame.time_s for frame in read_frames(tmp_path / "a.mp4")] == [n / 4 for n in range(64)]
    first, second = truth.clear
    assert second == (first[0] + 8, first[1] + 8)
    assert first[1] - first[0] > 2
    before, between, after = truth.away
    assert (before[0], after[1]) == (0, 15.75)
    assert before[1] < first[0] and first[1] < between[0] and between[1] < second[0]


def test_the_mask_is_on_the_polyp(phantom):
    shot = phantom.render(16)
    assert shot.is_clear
    assert shot.mask.shape == shot.frame.rgb.shape[:2] == SMALL[::-1]
    redness = shot.frame.rgb[..., 0].astype(int) - shot.frame.rgb[..., 1]
    around = cv2.dilate(shot.mask, np.ones((9, 9), np.uint8)) > shot.mask
    assert redness[shot.mask == 1].mean() > redness[around].mean() + 15


def test_the_seed_decides_the_pictures(phantom):
    same, other = (PolypPhantom(SMALL, fps=4, seed=seed).render(3).frame.rgb for seed in (0, 1))
    assert np.array_equal(phantom.render(3).frame.rgb, same)
    assert not np.array_equal(same, other)


def test_the_view_is_found_and_keeps_its_label():
    phantom = PolypPhantom()
    rgb = phantom.render(100).frame.rgb
    view = find_view(rgb)
    assert np.mean(view.mask != phantom.view.mask) < 0.04
    box = phantom.view.box
    label = np.s_[box.y : box.y + 32, box.x + 90 : box.x + 240]
    assert (rgb[label].min(axis=2) > 200).sum() > 100
    assert np.array_equal(view.blank_outside(rgb)[label][12:], rgb[label][12:])


@pytest.mark.parametrize("seed", [0, 1])
def test_the_bundled_model_outlines_the_polyp(seed):
    model = mucosa.load("polyp")
    for shot in map(PolypPhantom(fps=1, seed=seed).render, (3, 4, 5)):
        found = model.segment(shot.frame.rgb).mask
        assert 2 * (found & shot.mask).sum() / (found.sum() + shot.mask.sum()) > 0.8
