import numpy as np
import pytest
from capsule_frames import SHAPES, as_export, frame, view_mask

from mucosa.media.stills import read_image
from mucosa.media.view.capsule import StudyViews, find_capsule_view


def overlap(view, truth):
    found = view.mask > 0
    return (found & truth).sum() / (found | truth).sum()


def pooled(frames):
    views = StudyViews()
    for rgb in frames:
        views.observe(rgb)
    return views


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dark", [0, 0.3, 0.55])
def test_darkness_at_the_edge_does_not_shrink_a_single_frames_view(shape, dark):
    assert overlap(find_capsule_view(frame(dark, shape=shape, size=320)), view_mask(shape, 320)) > 0.975


def test_a_frame_lit_only_in_its_middle_takes_the_studys_view():
    dim = frame(shape="octagon")
    dim[:50] = dim[-50:] = dim[:, :50] = dim[:, -50:] = 0
    views = pooled([dim, frame(shape="octagon"), frame(1)])
    for rgb in (dim, frame(1)):
        assert overlap(views.view_of(rgb), view_mask("octagon")) > 0.97


def test_each_device_and_size_in_a_folder_keeps_its_own_view_even_if_it_was_never_probed():
    kinds = [("clipped", 160), ("disc", 160), ("octagon", 224), ("square", 160), ("octagon", 160)]
    for probed in (kinds, kinds[:1], kinds[1:2]):
        views = pooled([frame(shape=shape, size=size) for shape, size in probed])
        for shape, size in kinds:
            assert overlap(views.view_of(frame(0.2, shape=shape, size=size)), view_mask(shape, size)) > 0.96


@pytest.mark.parametrize("dark", [0, 0.5, 1])
def test_the_text_border_is_never_in_view(dark):
    raw = as_export(frame(dark, size=512))
    assert find_capsule_view(raw).blank_outside(raw).min(axis=2).max() < 255


@pytest.mark.parametrize("margins", [((0, 0), (50, 50)), ((0, 40), (0, 0)), ((10, 60), (140, 20))])
def test_a_view_between_bars_or_off_centre(margins):
    lit, shaded = (np.pad(frame(dark), (*margins, (0, 0))) for dark in (0, 0.5))
    views = pooled([lit, shaded])
    for rgb in (lit, shaded):
        assert overlap(views.view_of(rgb), np.pad(view_mask(), margins)) > 0.96


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (9, 7)])
@pytest.mark.parametrize("level", [0, 150])
def test_tiny_pictures_have_a_view(size, level):
    assert find_capsule_view(np.full((*size, 3), level, np.uint8)).mask.any()


def test_real_exports_give_the_central_512_pixels(shared_data):
    for path in sorted((shared_data / "capsule" / "raw-576").glob("*.jpg"))[::4]:
        view = find_capsule_view(read_image(path))
        assert view.box == pytest.approx((32, 32, 512, 512), abs=3)
        assert view.mask.sum() / 512**2 == pytest.approx(0.89, abs=0.015)
