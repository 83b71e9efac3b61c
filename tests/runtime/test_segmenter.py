import json
from itertools import count, islice, repeat

import numpy as np
import pytest
from monitor_frames import dice, monitor
from PIL import Image
from tiny_models import FLOATS, SECOND_LESION, TISSUE, colour_model

import mucosa
from mucosa.core.labels import CAPSULE, IGNORE, LabelSet
from mucosa.runtime.card import InputSpec
from mucosa.runtime.preprocess import choose_view


@pytest.fixture
def model(tmp_path):
    return mucosa.load(colour_model(tmp_path / "model"))


@pytest.mark.parametrize("scale", [1, 3])
def test_masks_and_regions_are_in_the_pictures_own_pixels(model, scale):
    rgb, _, truth = monitor([(400, 150, 50), (610, 200, 30)], scale=scale)
    result = model.segment(rgb)
    assert result.mask.shape == truth.shape and result.mask.dtype == np.uint8
    assert dice(result.mask, truth) > 0.97
    assert sum(region.area for region in result.regions) == result.mask.sum()
    large = max(result.regions, key=lambda region: region.area)
    assert (len(result.regions), large.label) == (2, "polyp")
    assert np.abs(np.array(large.box) / scale - (350, 100, 101, 101)).max() <= 3
    assert np.abs(np.linalg.norm(large.outline / scale - (400, 150), axis=1) - 50).max() < 3


def test_probabilities_sum_to_one_and_agree_with_the_mask(model):
    result = model.segment(monitor([(400, 150, 50)])[0])
    np.testing.assert_allclose(result.probabilities.sum(axis=0), 1, atol=1e-5)
    assert dice(result.probabilities[1] > 0.5, result.mask) > 0.99


def test_arrays_images_paths_batches_and_streams_agree(model, tmp_path):
    rgb = monitor([(400, 150, 50)])[0]
    Image.fromarray(rgb).save(tmp_path / "a.png")
    forms = [
        Image.fromarray(rgb).convert("RGBA"),
        tmp_path / "a.png",
        str(tmp_path / "a.png"),
        np.asfortranarray(rgb),
    ]
    results = [*map(model.segment, forms), *model.segment_batch(forms), *model.stream(tmp_path / "a.png")]
    assert all(np.array_equal(result.mask, model.segment(rgb).mask) for result in results)


def test_a_card_that_does_not_fit_its_graph_is_refused(tmp_path):
    card = colour_model(tmp_path, size=64) / "card.json"
    card.write_text(card.read_text().replace('"size": 64', '"size": 96'))
    with pytest.raises(mucosa.InputError, match=r"model\.onnx: does not take the input size"):
        mucosa.load(tmp_path)


def test_a_stream_is_lazy(model):
    assert len(list(islice(model.stream(repeat(monitor()[0])), 3))) == 3


def test_many_threads_do_not_mean_many_frames_in_memory(model):
    read = count()
    results = mucosa.load(model.folder, threads=64).stream(np.zeros((9, 9, 3), np.uint8) for _ in read)
    next(results)
    results.close()
    assert next(read) <= 16


def test_a_higher_minimum_confidence_drops_faint_regions_from_the_mask(model):
    rgb, _, truth = monitor([(400, 150, 50)])
    rgb[250:290, 480:520] = (218, 141, 120)
    sure, faint = model.segment(rgb).regions
    strict = model.with_confidence((sure.confidence + faint.confidence) / 2).segment(rgb)
    assert len(strict.regions) == 1 and dice(strict.mask, truth) > 0.97
    assert model.decision.min_confidence == 0


def test_a_second_look_finds_the_same_lesion_in_the_same_place(model):
    rgb, _, truth = monitor([(400, 150, 30)])
    model.decision = model.decision.model_copy(update={"second_look": True})
    result = model.segment(rgb)
    assert result.logits.shape == (2, 256, 256)
    assert dice(result.mask, truth) > 0.97


def test_each_lesion_gets_its_own_type(tmp_path):
    model = mucosa.load(colour_model(tmp_path, LabelSet(("background", "adenoma", "ulcer"))))
    rgb = monitor([(400, 150, 50)])[0]
    rgb[250:290, 480:520] = SECOND_LESION
    result = model.segment(rgb)
    assert {region.label for region in result.regions} == {"adenoma", "ulcer"}
    assert (result.mask[150, 400], result.mask[270, 500]) == (1, 2)


def capsule_export():
    rgb = np.zeros((576, 576, 3), np.uint8)
    rgb[np.hypot(*(np.indices((576, 576)) - 287.5)) < 250] = TISSUE
    rgb[200:260, 200:260], rgb[300:360, 300:360] = 0, FLOATS
    return rgb


def test_a_capsule_mask_does_not_count_the_corners(tmp_path):
    result = mucosa.load(colour_model(tmp_path, CAPSULE)).segment(capsule_export())
    assert [result.mask[at, at] for at in (50, 150, 230, 330)] == [IGNORE, 0, 1, 2]
    assert result.regions == []


def test_the_papers_centre_crop_is_taken_from_raw_exports_only():
    raw, spec = capsule_export(), InputSpec(crop="centre")
    assert choose_view(raw, spec, CAPSULE).box == (32, 32, 512, 512)
    assert choose_view(raw[32:-32, 32:-32].copy(), spec, CAPSULE).box.width >= 496


@pytest.mark.parametrize(
    "picture", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8), None]
)
def test_other_arrays_are_refused(model, picture):
    with pytest.raises(mucosa.MucosaError, match="H x W x 3 uint8"):
        model.segment(picture)


def test_a_bad_model_is_named_with_its_cause(model):
    with pytest.raises(mucosa.InputError, match="nowhere: not a model folder"):
        mucosa.load("nowhere")
    (model.folder / "model.onnx").write_bytes(b"cut")
    with pytest.raises(mucosa.InputError, match="not a usable ONNX"):
        mucosa.load(model.folder)
    (model.folder / "card.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(mucosa.InputError, match="newer mucosa"):
        mucosa.load(model.folder)
