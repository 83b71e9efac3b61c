"""The figures and their intervals, and the usual ways in which metrics mislead."""

from pathlib import Path

import numpy as np
import pytest
from scored_datasets import squares
from sklearn import metrics

from mucosa.core.labels import POLYP, LabelSet
from mucosa.core.view import Box
from mucosa.data.dataset import Sample
from mucosa.evaluation import bootstrap
from mucosa.evaluation.datasets.scorer import Example, Prediction
from mucosa.evaluation.datasets.summary import by_patient, compare, summarize
from mucosa.evaluation.lesions.scorer import LesionScorer

LESION = squares((10, 10, 10))
HALF = LESION * (np.arange(64) < 15).astype(np.uint8)
EMPTY = squares()
SCORER = LesionScorer(POLYP)


def scored(pairs, patients=None, labels=POLYP, boxes=()):
    patients = patients or [f"p{n}" for n in range(len(pairs))]
    samples = [Sample(f"s{n}", p, "test", Path(), Path(), p, boxes) for n, p in enumerate(patients)]
    return [
        LesionScorer(labels).score(Example(sample, truth, None), Prediction(predicted, labels))
        for sample, (truth, predicted) in zip(samples, pairs, strict=True)
    ]


def summary(pairs, patients=None):
    return summarize(SCORER, scored(pairs, patients))


def test_means_and_pooled_figures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    labels = LabelSet(("background", "polyp", "ulcer"))
    pairs = [
        tuple(random.integers(top, size=(12, 12), dtype=np.uint8) for top in (n % 3 + 1, 3)) for n in range(6)
    ]
    result = summarize(LesionScorer(labels), scored(pairs, labels=labels))
    truth, predicted = (np.concatenate([pair[side].ravel() for pair in pairs]) for side in (0, 1))
    scorers = {"dice": metrics.f1_score, "iou": metrics.jaccard_score, "precision": metrics.precision_score}
    for index, name in ((1, "polyp"), (2, "ulcer")):
        for key, score in scorers.items():
            each = [score(t.ravel() == index, p.ravel() == index) for t, p in pairs if index in t]
            assert result["classes"][name][key] == pytest.approx(np.mean(each))
            pooled = score(truth == index, predicted == index)
            assert result["pooled"]["classes"][name][key] == pytest.approx(pooled)
    assert result["confusion"] == metrics.confusion_matrix(truth, predicted).tolist()
    macro = metrics.jaccard_score(truth, predicted, average="macro")
    assert result["with_background"]["miou"] == pytest.approx(macro)


def test_background_does_not_make_a_useless_model_look_good():
    result = summary([(LESION, EMPTY)] * 3)
    assert list(result["classes"]) == ["polyp"]
    assert result["mean_dice"] == result["miou"] == result["classes"]["polyp"]["precision"] == 0
    assert result["with_background"]["micro_iou"] > 0.95


def test_empty_images_are_reported_apart_as_a_false_alarm_rate():
    result = summary([(LESION, HALF), (EMPTY, EMPTY), (EMPTY, EMPTY), (EMPTY, EMPTY), (EMPTY, LESION)])
    assert result["classes"]["polyp"]["images"] == 1
    assert result["classes"]["polyp"]["dice"] == pytest.approx(2 / 3)
    assert result["negatives"] == {"images": 4, "false_alarms": 1, "false_alarm_rate": 0.25}


def test_only_empty_images_have_no_dice():
    result = summary([(EMPTY, EMPTY), (EMPTY, LESION)])
    assert result["classes"]["polyp"]["dice"] is result["lesions"]["f1"] is None


def test_the_mean_over_images_is_not_the_pooled_figure():
    large = squares((0, 0, 30))
    result = summary([(large, large), (LESION, EMPTY)])
    assert result["classes"]["polyp"]["dice"] == 0.5
    assert result["pooled"]["classes"]["polyp"]["dice"] == pytest.approx(1800 / 1900)


def test_the_mean_over_patients_weighs_each_alike():
    scores = scored([(LESION, LESION)] * 3 + [(LESION, EMPTY)], list("aaab"))
    polyp = summarize(SCORER, scores)["classes"]["polyp"]
    assert (polyp["dice"], polyp["patient_mean_dice"]) == pytest.approx((0.75, 0.5))
    rows = by_patient(SCORER, scores)
    assert {name: (row["samples"], row["mean_dice"]) for name, row in rows.items()} == {
        "a": (3, 1),
        "b": (1, 0),
    }


def test_a_small_lesion_missed_beside_a_large_one_shows_by_size():
    large = squares((0, 0, 30))
    sizes = summary([(large | squares((50, 50, 4)), large)])["by_size"]
    assert (sizes["under 1%"]["recall"], sizes["20% or more"]["recall"]) == (0, 1)
    assert [row["images"] for row in sizes.values()] == [0, 0, 0, 1]


def test_uncounted_pixels_count_for_nothing_and_a_prediction_cannot_claim_them():
    ignoring = squares((10, 10, 10), (40, 40, 10, 255))
    assert summary([(ignoring, squares((10, 10, 10), (40, 40, 10)))])["mean_dice"] == 1
    assert summary([(LESION, np.where(HALF, HALF, np.uint8(255)))])["mean_dice"] == pytest.approx(2 / 3)


def test_boxes_count_for_lesions_but_not_for_pixels():
    boxed = scored([(LESION, HALF)], ["q"], boxes=((1, Box(10, 10, 10, 10)),))
    result = summarize(SCORER, boxed + scored([(LESION, EMPTY)]))
    assert (result["lesions"]["lesions"], result["lesions"]["recall"]) == (2, 0.5)
    assert (result["classes"]["polyp"]["images"], result["mean_dice"]) == (1, 0)
    assert np.sum(result["confusion"]) == 64 * 64
    assert result["negatives"]["images"] == 0


def test_many_frames_of_few_patients_do_not_narrow_the_interval():
    pairs = [(LESION, LESION)] * 50 + [(LESION, EMPTY)] * 50
    low, high = summary(pairs)["intervals"]["mean_dice"]
    assert (low, high) == pytest.approx((0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05), abs=0.015)
    assert summary(pairs, [f"p{n // 25}" for n in range(100)])["intervals"]["mean_dice"] == (0, 1)


def test_one_patient_gives_no_interval():
    assert summary([(LESION, LESION), (LESION, HALF)], ["a", "a"])["intervals"]["mean_dice"] is None


def test_no_false_alarm_in_twenty_does_not_mean_never():
    interval = summary([(EMPTY, EMPTY)] * 20)["intervals"]["negatives"]["false_alarm_rate"]
    assert interval == pytest.approx((0, 0.1684), abs=1e-4)


def test_draws_are_seeded_and_hold_whole_groups(monkeypatch):
    monkeypatch.setattr(bootstrap, "_WEIGHTS_AT_ONCE", 21)
    tally = {"x": np.array([[1.0, 1], [10, 0], [100, 1], [1000, 1]])}
    first, again, other = (bootstrap.resampled(tally, "aabc", draws=99, seed=n)["x"] for n in (1, 1, 2))
    assert (first == again).all() and (first != other).any()
    assert (first[:, 0] % 100 % 11 == 0).all() and (first[:, 1] == 3).all()


def test_pairing_shows_a_small_steady_gain_that_separate_intervals_hide():
    def predictions(extra):
        return scored([(squares((0, 0, 40)), squares((0, 0, side + extra))) for side in range(5, 35, 2)])

    ours, theirs = predictions(1), predictions(0)
    result = compare(SCORER, ours, theirs)
    assert summarize(SCORER, ours)["intervals"]["mean_dice"][0] < result["metrics"]["mean_dice"]
    low, high = result["intervals"]["mean_dice"]
    assert 0 < low < result["difference"]["mean_dice"] < high
    assert result["p_values"]["mean_dice"] < 0.002


def test_two_seeds_of_one_model_are_not_called_different():
    def run(seed):
        sides = np.random.default_rng(seed).integers(20, 40, 30)
        return scored([(squares((0, 0, 40)), squares((0, 0, side))) for side in sides])

    result = compare(SCORER, run(1), run(2))
    low, high = result["intervals"]["mean_dice"]
    assert low < 0 < high and result["difference"]["mean_dice"] != 0
    assert result["p_values"]["mean_dice"] > 0.05


def test_the_permutation_test_swaps_whole_patients():
    patients = list("aabbcc")
    result = compare(SCORER, scored([(LESION, LESION)] * 6, patients), scored([(LESION, HALF)] * 6, patients))
    assert result["p_values"]["mean_dice"] == pytest.approx(2 / 2**3, abs=0.03)
