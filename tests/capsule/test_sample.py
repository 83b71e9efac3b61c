import csv
from collections import Counter

import cv2
import numpy as np
import pytest
from capsule_frames import as_export, frame, write_study

import mucosa
from mucosa.capsule.visualization import class_shares
from mucosa.data.dataset import open_dataset
from mucosa.media.stills import read_image


def scene(floats, seed):
    """A frame with a texture of its own, too faint to change its classes."""
    rgb = frame(floats=floats, size=96)
    texture = cv2.resize(np.random.default_rng(seed).uniform(0.88, 1.12, (64, 64)), (96, 96))
    return as_export((rgb * texture[..., None]).astype(np.uint8))


@pytest.fixture
def studies(tmp_path):
    shares = [0.05] * 6 + [stage / 10 + 0.05 for stage in range(1, 10)] * 2
    return [
        write_study(tmp_path / name, [scene(share, 100 * k + n) for n, share in enumerate(shares)])
        for k, name in enumerate("abc")
    ]


def test_frames_are_even_over_stages_and_studies_and_import_again(cli, studies, model, tmp_path):
    out = tmp_path / "picked"
    result = cli("sample", *studies, "-o", out, "--model", model, "--per-stage", 2, "--json")
    assert (result.exit_code, result.json["stages"]) == (0, [2] * 10)
    rows = list(csv.DictReader((out / "samples.csv").read_text().splitlines()))
    assert sorted(Counter(row["patient"] for row in rows).values()) == [6, 7, 7]
    assert not read_image(out / rows[0]["image"])[:4].any()

    mucosa.import_dataset(out, tmp_path / "dataset")
    dataset = open_dataset(tmp_path / "dataset")
    assert dataset.labels.names == ("clean", "dark", "floats")
    assert {each.patient for each in dataset.samples} == set("abc")
    clean = {each.image.name: class_shares(each.read()[1], 3)[0] for each in dataset.samples}
    assert clean == pytest.approx({row["image"]: float(row["model_clean"]) for row in rows}, abs=0.025)


def test_copies_are_picked_once_and_a_short_stage_stays_short(model, tmp_path):
    frames = [scene(0.05, 1)] * 3 + [scene(0.55, 2), scene(0.55, 3)]
    studies = [write_study(tmp_path / name, frames) for name in "ab"]
    assert mucosa.sample(studies, tmp_path / "out", model=model).stages == [1, 0, 0, 0, 0, 2, 0, 0, 0, 0]


def test_the_scan_is_spread_within_the_bounds(studies, model, tmp_path):
    picked = mucosa.sample(studies[0], tmp_path / "out", model=model, scan=4, start=3, end=22)
    assert [row["frame"] for row in picked.samples] == [3, 8, 13, 18]


def test_corrected_annotations_are_never_overwritten(studies, model, tmp_path):
    out = tmp_path / "out"
    first, again = (mucosa.sample(studies[0], out, model=model, per_stage=1, scan=5) for _ in range(2))
    assert first.samples == again.samples
    corrected = next(out.glob("a_*.json"))
    corrected.write_text("my work")
    with pytest.raises(mucosa.InputError, match="edited"):
        mucosa.sample(studies[0], out, model=model)
    assert corrected.read_text() == "my work"


def test_bad_studies_and_outputs(cli, studies, model, tmp_path):
    options = ("--model", model, "--scan", 2)
    assert cli("sample", studies[0], tmp_path / "gone", "-o", tmp_path / "out", *options).exit_code == 1
    assert cli("sample", tmp_path / "gone", "-o", tmp_path / "none", *options).exit_code == 2
    assert "outside it" in cli("sample", studies[0], "-o", studies[0] / "picked", *options).stderr
