import numpy as np
import pytest
from scored_datasets import painted, squares, write_dataset, write_predictions
from sklearn import metrics
from tiny_models import colour_model

import mucosa
from mucosa.core.labels import CAPSULE, CAPSULE_TWO_CLASS

SIZE = 192
OUTSIDE = np.hypot(*(np.indices((SIZE, SIZE)) + 0.5 - SIZE / 2)) > SIZE * 256 / 576
FRAMES = [squares((50, 50, 12 + 6 * n, 1), (95, 95, 50 - 6 * n, 2), size=SIZE) for n in range(4)]
PICTURES = [painted(mask, CAPSULE) * ~OUTSIDE[..., None] for mask in FRAMES]


def cornered(masks, value=255):
    return [np.where(OUTSIDE, np.uint8(value), mask) for mask in masks]


def capsule_dataset(folder, masks, labels=CAPSULE):
    return write_dataset(folder, masks, labels, PICTURES, patient=list("aabb"))


def test_table_4_agrees_with_scikit_learn(tmp_path):
    guesses = [squares((54, 50, 20, 1), (90, 95, 40 + n, 2), (70, 70, 9, 2), size=SIZE) for n in range(4)]
    dataset = capsule_dataset(tmp_path / "data", cornered(FRAMES))
    masks = write_predictions(tmp_path / "masks", guesses)
    result = mucosa.evaluate(dataset, tmp_path / "out", predictions=masks).metrics

    errors = []
    for patient, part in (("a", np.s_[:2]), ("b", np.s_[2:])):
        truth, predicted = (np.array(each[part])[:, ~OUTSIDE].ravel() for each in (FRAMES, guesses))
        row = result["by_patient"][patient]
        assert row["pooled"]["miou"] == pytest.approx(
            metrics.jaccard_score(truth, predicted, average="macro")
        )
        merged = metrics.f1_score(truth > 0, predicted > 0, average="macro")
        assert row["two_class"]["mean_dice"] == pytest.approx(merged)
        assert row["vs"]["true"] == pytest.approx(np.mean(truth == 0))
        assert row["vs"]["predicted"] == pytest.approx(np.mean(predicted == 0))
        crop = (SIZE * 512 / 576) ** 2
        assert row["vs"]["whole_crop_true"] == pytest.approx(1 - np.sum(truth > 0) / 2 / crop, abs=0.005)
        errors.append(np.mean(predicted == 0) - np.mean(truth == 0))
    bias, spread = np.mean(errors), 1.96 * np.std(errors, ddof=1)
    assert result["agreement"]["patients"]["limits"] == pytest.approx((bias - spread, bias + spread))
    assert "Bland-Altman" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize("corners", [0, 1, 255])
def test_the_scale_is_that_of_score_however_the_corners_are_annotated(tmp_path, corners):
    dataset = capsule_dataset(tmp_path / "data", cornered(FRAMES, corners))
    model = colour_model(tmp_path / "model", CAPSULE)
    scale = mucosa.evaluate(dataset, model=model).metrics["vs"]
    assert scale["true"] == pytest.approx(np.mean(np.array(FRAMES)[:, ~OUTSIDE] == 0), abs=0.015)
    for path in (dataset / "masks").iterdir():
        path.unlink()
    study = mucosa.score(dataset, model=model)
    # At this size, a ring one pixel wide at the rim is 0.02 of the view.
    assert scale["predicted"] == pytest.approx(study.score, abs=0.02)


def test_three_classes_and_two_meet_at_two(tmp_path):
    merged = [mask.clip(0, 1) for mask in FRAMES]
    two = capsule_dataset(tmp_path / "two", cornered(merged), CAPSULE_TWO_CLASS)
    result = mucosa.evaluate(two, model=colour_model(tmp_path / "model", CAPSULE)).metrics
    assert result["classes"]["non-clean"]["recall"] > 0.9

    three = capsule_dataset(tmp_path / "three", cornered(FRAMES))
    result = mucosa.evaluate(three, predictions=two / "masks", labels=CAPSULE_TWO_CLASS.names).metrics
    assert (result["labels"], result["miou"]) == (["clean", "non-clean"], 1)


def test_white_may_mean_clean(tmp_path):
    merged = cornered([mask.clip(0, 1) for mask in FRAMES])
    dataset = capsule_dataset(tmp_path / "data", merged, CAPSULE_TWO_CLASS)
    masks = write_predictions(tmp_path / "masks", [(mask == 0) * np.uint8(255) for mask in merged])
    assert mucosa.evaluate(dataset, predictions=masks, labels="non-clean,clean").metrics["miou"] == 1
    assert "--labels non-clean,clean" in mucosa.evaluate(dataset, predictions=masks).metrics["caveats"][-1]


def test_a_wholly_clean_mask_of_indices_is_not_taken_for_black_and_white(tmp_path):
    truth = cornered([squares(size=SIZE), *FRAMES[1:]])
    dataset = capsule_dataset(tmp_path / "data", truth)
    result = mucosa.evaluate(dataset, predictions=write_predictions(tmp_path / "masks", truth))
    assert (result.skipped, result.metrics["miou"]) == ([], 1)


def test_a_lesion_model_is_refused(tmp_path):
    with pytest.raises(mucosa.MucosaError, match="capsule cleanliness and one lesions"):
        mucosa.evaluate(capsule_dataset(tmp_path / "data", FRAMES), model=colour_model(tmp_path / "model"))
