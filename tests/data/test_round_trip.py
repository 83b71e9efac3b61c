"""Masks written as LabelMe and COCO files come back."""

import json

import numpy as np
import pytest
from annotated import Imported, disc, picture, save
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mucosa.core.labels import CAPSULE, CAPSULE_TWO_CLASS, POLYP, LabelSet
from mucosa.data.annotations import CocoWriter, write_labelme
from mucosa.data.formats import run_lengths

SIZE = (200, 240)
RING = disc(1, (110, 100), 80, SIZE) - disc(1, (110, 100), 40, SIZE) + disc(1, (110, 100), 10, SIZE)
OUTSIDE = 255 - disc(255, (120, 100), 98, SIZE)
LESIONS = LabelSet(("background", "ulcer", "adenoma"))
SPECKLE = arrays(
    np.uint8,
    st.tuples(st.integers(1, 9), st.integers(1, 9)),
    elements=st.sampled_from([0, 1, 2, 255]),
    fill=st.nothing(),
)


def as_labelme(folder, mask, labels):
    write_labelme(folder / "labels/a.json", save(folder / "a.png", picture(1, mask.shape)), mask, labels)


def as_coco(folder, mask, labels):
    save(folder / "images/exam/a.png", picture(1, mask.shape))
    with CocoWriter(folder / "annotations/instances_default.json", labels) as writer:
        writer.add("exam/a.png", mask)


@pytest.mark.parametrize("written", [as_labelme, as_coco])
@pytest.mark.parametrize(
    ("mask", "labels"),
    [
        (RING, POLYP),
        (RING * 0, POLYP),
        (RING * 2, LESIONS),
        (np.maximum(RING + disc(1, (60, 100), 15, SIZE), OUTSIDE), CAPSULE),
        (RING * 0, CAPSULE),
        (RING * 0, CAPSULE_TWO_CLASS),
        (RING * 0, LabelSet(("clean", "bile"), CAPSULE.task)),
    ],
    ids=["holes", "negative", "second class", "capsule", "all clean", "two classes", "own classes"],
)
def test_masks_and_labels_come_back(tmp_path, written, mask, labels):
    written(tmp_path / "set", mask, labels)
    result = Imported(tmp_path / "set")
    assert result.labels == labels.names
    assert (result.mask("a") != mask).sum() <= 0.015 * np.count_nonzero(mask)


@pytest.mark.parametrize("written", [as_labelme, as_coco])
@given(mask=SPECKLE)
def test_specks_and_threads_come_back_exactly(tmp_path_factory, written, mask):
    source = tmp_path_factory.mktemp("specks") / "set"
    written(source, mask, LESIONS)
    assert np.array_equal(Imported(source).mask("a"), mask)


def test_outlines_have_few_enough_points_to_edit(tmp_path):
    mask = disc(1, (110, 100), 80, SIZE)
    as_labelme(tmp_path, mask, POLYP)
    as_coco(tmp_path, mask, POLYP)
    labelme = json.loads((tmp_path / "labels/a.json").read_text())
    [annotation] = json.loads((tmp_path / "annotations/instances_default.json").read_text())["annotations"]
    assert labelme["imagePath"] == "../a.png"
    assert len(labelme["shapes"][0]["points"]) <= 50 and len(annotation["segmentation"][0]) <= 2 * 50
    assert (annotation["bbox"], annotation["area"]) == ([30, 20, 161, 161], mask.sum())


def test_an_interrupted_coco_file_does_not_appear(tmp_path):
    with pytest.raises(KeyboardInterrupt), CocoWriter(tmp_path / "a.json", POLYP) as writer:
        writer.add("a.png", RING)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@given(SPECKLE)
def test_run_lengths_come_back(mask):
    assert np.array_equal(run_lengths.decode(run_lengths.encode(mask), mask.shape), mask > 0)
