"""The curve, the choice of a minimum confidence, and pictures that a model was trained on."""

import json

import numpy as np
import pytest
from scored_datasets import squares, textured, write_dataset
from tiny_models import LESION, TISSUE, colour_model

import mucosa
from mucosa.core.files import write_json
from mucosa.data.training_pictures import fingerprint_pictures

SPOT = squares((16, 16, 24))


def picture(strength):
    """The stronger its spot, the surer the model is of it."""
    return (TISSUE + strength * SPOT[..., None] * np.subtract(LESION, TISSUE)).astype(np.uint8)


def spots(folder, **splits):
    """Each split lists the strengths of its lesions, and of the spots on its lesion-free frames."""
    rows = [
        (split, SPOT * is_lesion, picture(strength))
        for split, kinds in splits.items()
        for is_lesion, strengths in zip((True, False), kinds, strict=True)
        for strength in strengths
    ]
    names, masks, pictures = zip(*rows, strict=True)
    return write_dataset(folder, masks, pictures=pictures, split=names)


def change_card(model, **changes):
    write_json(model / "card.json", json.loads((model / "card.json").read_text()) | changes)


@pytest.fixture
def model(tmp_path):
    folder = colour_model(tmp_path / "model", size=64)
    change_card(folder, decision={"min_confidence": 0.9, "calibration": [0.5, 0, 0]})
    return folder


@pytest.fixture
def dataset(tmp_path):
    val, test = ([0.58, 0.66, 0.9], [0, 0, 0.55, 0.62, 0.7]), ([0.6, 0.8], [0, 0.64, 0.68, 0.75])
    return spots(tmp_path / "data", val=val, test=test)


def test_each_point_of_the_curve_is_what_its_confidence_gives(dataset, model, tmp_path):
    metrics = mucosa.evaluate(dataset, tmp_path / "out", model=model).metrics
    points = [(point["false_alarm_rate"], point["recall"]) for point in metrics["curve"]]
    assert points == [(0.75, 1), (0.5, 0.5), (0.25, 0.5), (0, 0.5)]
    runs = [
        mucosa.evaluate(dataset, model=model, min_confidence=point["min_confidence"]).metrics
        for point in metrics["curve"]
    ]
    assert [(run["negatives"]["false_alarm_rate"], run["lesions"]["recall"]) for run in runs] == points
    assert metrics["any_lesion"]["dice_with_no_minimum"] == runs[0]["mean_dice"] > metrics["mean_dice"]
    assert not metrics["operating_points"]
    assert "Lesion recall against" in (tmp_path / "out" / "report.html").read_text()


def test_a_confidence_is_chosen_on_validation_frames_alone(cli, dataset, model, tmp_path):
    metrics = cli("evaluate", dataset, "--model", model, "--false-alarm-rate", 0.2, "--json").json
    chosen = metrics["chosen"]
    assert (chosen["images"], chosen["false_alarms"], chosen["found"]) == (5, 1, 2)
    assert metrics["negatives"]["false_alarm_rate"] == 0.75
    on_val = mucosa.evaluate(
        dataset, model=model, split="val", min_confidence=metrics["min_confidence"] - 1e-4
    )
    assert on_val.metrics["negatives"]["false_alarms"] == 2
    assert [point["false_alarms"] for point in on_val.metrics["operating_points"]] == [0] * 4
    said = cli(
        "evaluate", dataset, "--model", model, "--false-alarm-rate", 0.2, "-o", tmp_path / "out"
    ).stdout
    assert f"{chosen['min_confidence']:g}" in said and "only 5 lesion-free frames" in said


def test_pictures_that_were_trained_on_are_set_apart(cli, model, tmp_path):
    pictures = [textured(picture(strength), seed) for seed, strength in enumerate([1, 1, 1, 0])]
    change_card(model, training_pictures=fingerprint_pictures(pictures[:2]))
    dataset = write_dataset(tmp_path / "data", [SPOT] * 4, pictures=pictures, split=["val"] + ["test"] * 3)
    metrics = mucosa.evaluate(dataset, tmp_path / "out", model=model).metrics
    assert (metrics["samples"], metrics["lesions"]["recall"], metrics["trained_on"]["ids"]) == (
        2,
        0.5,
        ["s1"],
    )
    assert metrics["trained_on"]["metrics"]["lesions"]["recall"] == 1
    assert "trained on 1 of the 3 pictures" in (tmp_path / "out" / "report.html").read_text()
    assert mucosa.evaluate(dataset, predictions=dataset / "masks", against=model).metrics["samples"] == 2
    assert mucosa.evaluate(dataset, model=model, keep_trained=True).metrics["samples"] == 3
    refused = cli("evaluate", dataset, "--model", model, "--split", "val")
    assert refused.exit_code == 2 and "--keep-trained" in refused.stderr


def test_the_output_of_segment_is_held_to_its_bundled_models_fingerprints(model, tmp_path, monkeypatch):
    change_card(model, training_pictures=fingerprint_pictures([picture(1)]))
    monkeypatch.setattr("mucosa.runtime.store.BUNDLED", tmp_path)
    dataset = spots(tmp_path / "data", test=([1, 0.9], []))
    mucosa.segment(sorted(dataset.glob("*.png")), tmp_path / "out", model=model)
    assert mucosa.evaluate(dataset, predictions=tmp_path / "out").metrics["trained_on"]["ids"] == ["s0"]


def test_without_a_val_split_the_choice_falls_on_what_was_not_learned(model, tmp_path):
    dataset = spots(tmp_path / "data", train=([], [0.55, 0.7]), test=([0.6], []))
    change_card(model, training_pictures=fingerprint_pictures([picture(0.7)]))
    metrics = mucosa.evaluate(dataset, model=model, false_alarm_rate=0).metrics
    assert (metrics["chosen"]["images"], metrics["lesions"]["recall"]) == (1, 1)
