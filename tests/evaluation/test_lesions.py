import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scored_datasets import squares

from mucosa.core.view import Box
from mucosa.evaluation.lesions.matching import match_lesions


def counts(truth, predicted, boxes=()):
    match = match_lesions(truth, predicted, boxes)
    return len(match.lesions), match.found, match.false


def test_found_missed_and_false():
    truth = squares((5, 5, 10), (40, 40, 10))
    assert counts(truth, squares((7, 7, 10), (40, 5, 6))) == (2, 1, 1)


def test_nothing_in_either_mask():
    assert counts(squares(), squares()) == (0, 0, 0)


def test_marking_the_whole_picture_finds_nothing():
    assert counts(squares((27, 27, 10)), squares((0, 0, 64))) == (1, 0, 1)


def test_a_quarter_of_the_region_must_lie_on_the_lesion():
    truth = squares((10, 10, 10))
    assert counts(truth, squares((15, 15, 10))) == (1, 1, 0)
    assert counts(truth, squares((16, 15, 10))) == (1, 0, 1)


def test_fragments_on_one_lesion_find_it_once():
    assert counts(squares((10, 10, 30)), squares((10, 10, 8), (30, 30, 8))) == (1, 1, 0)


def test_a_region_of_the_wrong_class_is_false():
    match = match_lesions(squares((10, 10, 10, 1)), squares((10, 10, 10, 2)))
    assert (match.found, [region.label for region in match.false_regions]) == (0, [2])


def test_without_classes_a_lesion_is_taken_for_what_most_of_its_region_says():
    truth, predicted = squares((10, 10, 10, 1)), squares((10, 10, 10, 2), (10, 10, 4, 1))
    match = match_lesions(truth, predicted, by_class=False)
    assert ([(each.label, each.detection.label) for each in match.lesions], match.false) == ([(1, 2)], 0)


def test_a_region_on_uncounted_pixels_is_not_false():
    assert counts(squares((10, 10, 20, 255)), squares((12, 12, 20), (50, 50, 5))) == (0, 0, 1)


def test_a_stray_pixel_beside_a_lesion_is_no_lesion():
    truth = squares((10, 10, 40), (150, 150, 1), size=200)
    assert counts(truth, squares((10, 10, 40), size=200)) == (1, 1, 0)
    assert counts(truth, truth) == (1, 1, 0)
    assert counts(squares((150, 150, 1), size=200), squares(size=200)) == (1, 0, 0)


def test_a_box_needs_the_regions_centre():
    boxes = [(1, Box(20, 30, 10, 10))]
    assert counts(squares(), squares((5, 15, 40)), boxes) == (1, 1, 0)
    assert counts(squares(), squares((29, 39, 1)), boxes) == (1, 1, 0)
    assert counts(squares(), squares((26, 30, 10)), boxes) == (1, 0, 1)
    assert counts(squares(), squares(), boxes) == (1, 0, 0)


def test_one_region_finds_one_of_two_overlapping_boxes():
    boxes = [(1, Box(0, 0, 60, 60)), (1, Box(10, 10, 10, 10))]
    assert [each.found for each in match_lesions(squares(), squares((10, 10, 10)), boxes).lesions] == [0, 1]


@given(arrays(np.uint8, (9, 9), elements=st.sampled_from([0, 0, 1, 2, 255])))
def test_the_truth_finds_all_its_own_lesions(truth):
    lesions, found, false = counts(truth, truth)
    assert (found, false) == (lesions, 0)
    any_class = match_lesions(truth, truth, by_class=False)
    assert all(each.detection.label == each.label for each in any_class.lesions) and not any_class.false
