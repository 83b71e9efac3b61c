import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics

from mucosa.capsule.visualization import class_shares, whole_crop_share
from mucosa.core.view import FieldOfView
from mucosa.evaluation.confusion import class_scores, confusion_matrix, first_against_rest, micro_scores

masks = arrays(np.uint8, (6, 7), elements=st.sampled_from([0, 1, 2, 255]))


def counted_pixels(truth, predicted):
    truth[0, 0] = predicted[0, 0] = 0
    counted = (truth != 255) & (predicted != 255)
    return truth[counted], predicted[counted]


@given(masks, masks)
def test_class_scores_agree_with_scikit_learn(truth, predicted):
    pixels = counted_pixels(truth, predicted)
    confusion = confusion_matrix(truth, predicted, 3)
    assert confusion.tolist() == metrics.confusion_matrix(*pixels, labels=[0, 1, 2]).tolist()

    present = np.unique(pixels[0])
    options = {"labels": present, "average": None, "zero_division": 0}
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(*pixels, **options)
    expected = {
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "dice": f1,
        "iou": metrics.jaccard_score(*pixels, **options),
        "accuracy": [np.mean((pixels[0] == index) == (pixels[1] == index)) for index in present],
    }
    for name, values in class_scores(confusion).items():
        assert values[present] == pytest.approx(expected[name]), name


@given(masks, masks)
def test_micro_scores_agree_with_scikit_learn(truth, predicted):
    pixels = counted_pixels(truth, predicted)
    scores = micro_scores(confusion_matrix(truth, predicted, 3))
    assert scores["iou"] == pytest.approx(metrics.jaccard_score(*pixels, average="micro"))
    assert scores["f1"] == pytest.approx(metrics.f1_score(*pixels, average="micro"))


@given(masks, masks)
def test_merging_the_matrix_is_merging_the_masks(truth, predicted):
    merged = [np.where(mask == 2, 1, mask) for mask in (truth, predicted)]
    assert (first_against_rest(confusion_matrix(truth, predicted, 3)) == confusion_matrix(*merged, 2)).all()


def test_counts_stay_exact_in_a_very_large_picture():
    mask = np.zeros((4097, 4099), np.uint8)
    assert confusion_matrix(mask, mask, 2)[0, 0] == mask.size


def test_an_absent_class_has_no_score():
    empty = np.zeros((4, 4), np.uint8)
    assert np.isnan(class_scores(confusion_matrix(empty, empty, 2))["dice"][1])


def test_shares_leave_out_what_is_not_counted():
    mask = np.array([[255, 0, 0], [1, 2, 255]], np.uint8)
    assert class_shares(mask, 3).tolist() == [0.5, 0.25, 0.25]


def test_the_papers_figure_counts_the_corners_as_clean():
    diamond = FieldOfView((120, 120), np.array([[60, 10], [110, 60], [60, 110], [10, 60]], np.float32))
    assert whole_crop_share(0.0, diamond) == 0.5
    assert whole_crop_share(0.6, diamond) == pytest.approx(0.8)
    assert whole_crop_share(0.6, FieldOfView.whole((50, 80))) == pytest.approx(0.6)
