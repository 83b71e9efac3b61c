import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from mucosa.core.errors import InputError
from mucosa.core.frame import Frame
from mucosa.core.view import Box
from mucosa.media.reduced import read_reduced
from mucosa.media.stills import read_image


def save(path, size=(576, 576), **options):
    cells = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)
    Image.fromarray(cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC)).save(path, **options)
    return path


@pytest.mark.parametrize("size", [(576, 576), (641, 483), (200, 200)])
def test_a_reduced_frame_shows_what_the_whole_one_does(tmp_path, size):
    path, box = save(tmp_path / "a.jpg", size), Box(32, 32, size[0] - 64, size[1] - 64)
    reduced, whole = read_reduced(path, "a.jpg", 128), Frame(read_image(path))
    small, expected = (each.resized(box, (128, 128), smooth=True) for each in (reduced, whole))
    assert cv2.absdiff(small, expected).mean() < 2
    assert ("rgb" in vars(reduced)) == (size == (200, 200))
    assert reduced.shape == whole.shape
    assert np.array_equal(reduced.resized(box, (400, 400)), whole.resized(box, (400, 400)))


def test_a_turned_picture_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert read_reduced(save(tmp_path / "a.jpg", (640, 480), exif=exif), "", 128).shape == (640, 480)


def test_a_file_that_is_cut_off_is_refused_at_once(tmp_path):
    path = save(tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InputError, match="cut off"):
        read_reduced(path, "", 128)
