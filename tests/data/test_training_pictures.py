import io
from base64 import b64decode

import cv2
import numpy as np
import pytest
from PIL import Image
from scored_datasets import textured

from mucosa.data.training_pictures import TrainingPictures, fingerprint_pictures, join_fingerprints

PICTURES = [textured(np.full((240, 300, 3), 150, np.uint8), seed) for seed in range(40)]
STORED = fingerprint_pictures(PICTURES[:20])


def saved_again(rgb):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=60)
    return np.asarray(Image.open(file))


@pytest.mark.parametrize(
    "copy",
    [
        saved_again,
        lambda rgb: cv2.resize(rgb, (352, 352)),
        lambda rgb: np.rot90(rgb).copy(),
        lambda rgb: rgb[:, ::-1].copy(),
        lambda rgb: np.pad(rgb, ((10, 10), (60, 20), (0, 0))),
    ],
)
def test_copies_are_known_and_other_pictures_are_not(copy):
    known = TrainingPictures(STORED)
    assert [copy(rgb) in known for rgb in PICTURES] == [True] * 20 + [False] * 20


def test_a_picture_takes_24_bytes_in_no_telling_order():
    assert len(b64decode(STORED)) == 20 * 24
    halves = fingerprint_pictures(PICTURES[5:20]), fingerprint_pictures(PICTURES[:10])
    assert join_fingerprints(*halves, "") == STORED


def test_pictures_that_share_a_backdrop_are_told_apart():
    places = [(x, y) for x in range(60, 250, 45) for y in range(50, 200, 45)]
    scenes = [cv2.circle(PICTURES[0].copy(), place, 25, (240, 180, 150), -1) for place in places]
    known = TrainingPictures(fingerprint_pictures(scenes[::2]))
    assert [saved_again(rgb) in known for rgb in scenes] == [True, False] * 10


def test_plain_pictures_are_only_known_by_exact_copies():
    black, grey = (np.full((64, 64, 3), level, np.uint8) for level in (0, 90))
    known = TrainingPictures(fingerprint_pictures([black]))
    assert (black in known, grey in known, black in TrainingPictures("")) == (True, False, False)
