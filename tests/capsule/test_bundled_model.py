"""The bundled `capsule` model's weights and card."""

import cv2
import numpy as np

import mucosa
from mucosa.capsule.visualization import shares_of
from mucosa.core.labels import CAPSULE
from mucosa.media.stills import read_image
from mucosa.phantoms.capsule import write_capsule_study


def test_the_card_credits_the_data_and_admits_no_clinical_validation():
    model = mucosa.load("capsule", threads=1)
    assert model.labels == CAPSULE
    assert "not validated against clinicians" in model.card.limits[0]
    assert model.card.training_data
    assert all(credit.authors and credit.terms for credit in model.card.training_data)
    assert sum(path.stat().st_size for path in model.folder.iterdir()) < 6e6


def test_white_debris_counts_as_floats(shared_data):
    model = mucosa.load("capsule", threads=1)
    rgb = read_image(shared_data / "capsule" / "rated" / "02406.jpg").copy()  # Clean, and of the `val` split.
    lump = cv2.ellipse(np.zeros(rgb.shape[:2], np.uint8), (140, 170), (60, 35), 30, 0, 360, 1, cv2.FILLED) > 0
    assert (model.segment(rgb).mask[lump] == CAPSULE.index("clean")).mean() > 0.9
    rgb[lump] = (225, 222, 205)
    assert (model.segment(rgb).mask[lump] == CAPSULE.index("floats")).mean() > 0.85


def test_score_and_stream_agree_on_jpeg_frames(tmp_path):
    truth, model = write_capsule_study(tmp_path, frames=4, size=288), mucosa.load("capsule", threads=1)
    scored = mucosa.score(tmp_path, model=model).frames.clean
    assert [shares_of(each)[0] for each in model.stream(tmp_path)] == scored.tolist()
    assert np.abs(scored - truth[:, 0]).mean() < 0.07


def test_pale_smooth_mucosa_and_ulcers_of_an_olympus_capsule_are_clean(shared_data):
    """Frames that it learned from or was validated on: this guards the export, and measures nothing."""
    folder, model = shared_data / "capsule" / "other-devices", mucosa.load("capsule", threads=1)
    for patient in ("07c1fa", "2fc3db"):
        results = model.segment_batch(sorted(folder.glob(f"olympus_{patient}_*.jpg"))[:12])
        assert np.mean([shares_of(each)[0] for each in results]) > 0.8
