import csv

import cv2
import numpy as np
import pytest
from scored_datasets import squares, write_dataset, write_predictions

import mucosa
from mucosa.core.labels import LabelSet

TRUTH = [squares((10, 10, 30))] * 4
SHARP = cv2.GaussianBlur(TRUTH[0].astype(np.float32), (3, 3), 0.4)
SOFT = cv2.GaussianBlur(squares((20, 20, 30)).astype(np.float32), (0, 0), 9)
MAPS = [SHARP, SOFT, SOFT / 8, SHARP / 255]


def eight_bit(probabilities):
    return np.round(probabilities * 255).astype(np.uint8)


@pytest.fixture
def dataset(tmp_path):
    return write_dataset(tmp_path / "data", TRUTH, source=["a_b", "a_b", "c", "c"])


@pytest.mark.parametrize(
    "maps",
    [MAPS, [SHARP, SOFT / 8, SHARP, SHARP], [TRUTH[0] * level for level in (0.3, 0.9, 0.9, 0.9)]],
    ids=["soft", "faint", "flat"],
)
def test_without_a_threshold_one_map_refuses_them_all(cli, dataset, tmp_path, maps):
    result = cli(
        "evaluate", dataset, "--predictions", write_predictions(tmp_path / "p", map(eight_bit, maps))
    )
    assert result.exit_code == 2 and "--threshold 0.5" in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("s{}.png", eight_bit),
        ("s{}.jpg", eight_bit),
        ("s{}.png", lambda each: np.dstack([eight_bit(each)] * 3)),
        ("s{}.png", lambda each: np.round(each * 65535).astype(np.uint16)),
        ("s{}.tif", lambda each: each.clip(0, 1)),
    ],
)
def test_a_threshold_cuts_every_map(dataset, tmp_path, name, encode):
    folder = write_predictions(tmp_path / "p", map(encode, MAPS), name)
    metrics = mucosa.evaluate(dataset, predictions=folder, threshold=0.3).metrics
    dice = [2 * TRUTH[0][each > 0.3].sum() / (900 + (each > 0.3).sum()) for each in MAPS]
    assert (metrics["samples"], metrics["threshold"]) == (4, 0.3)
    assert metrics["mean_dice"] == pytest.approx(np.mean(dice), abs=0.003)


def test_a_threshold_leaves_masks_of_indices_alone(dataset, tmp_path):
    maps = write_predictions(tmp_path / "p", map(eight_bit, MAPS))
    result = mucosa.evaluate(dataset, predictions=maps, against=dataset / "masks", threshold=0.5)
    assert result.metrics["against"]["metrics"]["mean_dice"] == 1


def test_one_map_stands_for_any_of_several_classes(tmp_path):
    dataset = write_dataset(tmp_path / "data", [TRUTH[0] * 2], LabelSet(("background", "polyp", "ulcer")))
    maps = write_predictions(tmp_path / "p", [eight_bit(SHARP)])
    assert mucosa.evaluate(dataset, predictions=maps, threshold=0.5).metrics["mean_dice"] == 1


def test_logits_are_not_taken_for_probabilities(dataset, tmp_path):
    folder = write_predictions(tmp_path / "p", [SOFT * 9 - 4] * 4, "s{}.tif")
    with pytest.raises(mucosa.MucosaError, match="save probabilities"):
        mucosa.evaluate(dataset, predictions=folder, threshold=0.5)


def test_the_papers_measures_by_source(cli, dataset, tmp_path):
    sod = pytest.importorskip("py_sod_metrics")
    maps, out = list(map(eight_bit, MAPS)), tmp_path / "out"
    options = ("--threshold", 0.5, "--against", dataset / "masks", "--paper-measures", "-o", out, "--json")
    metrics = cli(
        "evaluate", dataset, "--predictions", write_predictions(tmp_path / "p", maps), *options
    ).json
    expected = {}
    for measure in (sod.Smeasure(), sod.WeightedFmeasure(), sod.Emeasure(), sod.MAE()):
        for each in maps[:2]:
            measure.step(each, TRUTH[0] * 255)
        expected |= measure.get_results()
    ours, perfect = metrics["paper_table"][:2]
    curve = expected["em"]["curve"]
    assert [ours[name] for name in ("s_measure", "weighted_f", "mean_e", "max_e", "mae")] == pytest.approx(
        [expected["sm"], expected["wfm"], curve.mean(), curve.max(), expected["mae"]]
    )
    everything_marked = 2 * 900 / (900 + 64 * 64)
    assert perfect["mean_dice"] == pytest.approx((255 + everything_marked) / 256)
    assert metrics["against"]["difference"]["paper"]["mae"] == metrics["paper"]["mae"] > 0
    rows = csv.DictReader((out / "paper_table.csv").read_text().splitlines())
    assert [(row["source"], row["model"]) for row in rows][1:3] == [("a_b", "masks"), ("c", "p")]
    assert rf"a\_b & p & 2 & {ours['mean_dice']:.3f} & " in (out / "paper_table.tex").read_text()
