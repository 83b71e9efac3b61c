"""What the network is shown, and what it is told about it."""

from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from drawn_datasets import drawn_dataset
from monitor_frames import dice, monitor
from tiny_models import LESION, TISSUE, colour_model

import mucosa
from mucosa.core.labels import CAPSULE, POLYP
from mucosa.core.progress import no_progress
from mucosa.core.view import Box
from mucosa.data.dataset import Sample, open_dataset
from mucosa.training.augmentation.geometry import warp, with_decoy, without_lesions
from mucosa.training.calibration import Evidence, choose_confidence, fit_logistic
from mucosa.training.examples import Examples
from mucosa.training.losses import Objective
from mucosa.training.prepared import Prepared
from mucosa.training.recipe import Export, Loss, load_recipe
from mucosa.training.teacher import Teacher

RECIPE = load_recipe("default").changed(input={"size": 64}, augmentation={"ramp": 0})


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    data = open_dataset(drawn_dataset(folder))
    return Prepared(folder / "cache", data.samples, data.labels, RECIPE.input).fill(no_progress)


def draw(prepared, recipe, count, seed=0):
    return list(islice(Examples(prepared, recipe, seed), count))


def test_targets_move_with_their_pictures(prepared):
    recipe = RECIPE.changed(augmentation={"colour": 0, "video_faults": 0, "paste": 0.5})
    pictures, targets, _ = map(np.stack, zip(*draw(prepared, recipe, 100), strict=True))
    assert dice(pictures[..., 1] > (LESION[1] + TISSUE[1]) / 2, targets[:, 1] > 127) > 0.95


def test_a_dataset_without_negatives_still_shows_some(prepared):
    assert prepared.has_lesion.all()
    negatives = [not target[1].any() for _, target, _ in draw(prepared, RECIPE, 400)]
    assert 0.12 < np.mean(negatives) < 0.35


def test_augmentation_ramps_up_to_the_recipes_strength():
    settings = load_recipe("default").augmentation
    assert 0 < settings.at(0).colour < settings.at(settings.ramp / 2).colour < settings.colour
    assert settings.at(1) == settings


def test_a_seed_fixes_the_examples(prepared):
    first, again, other = (np.stack([e[0] for e in draw(prepared, RECIPE, 30, seed)]) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_plain_recipe_shows_each_picture_once_an_epoch(prepared):
    slots = [
        slot for *_, slot in draw(prepared, load_recipe("yan2023").changed(input={"size": 64}), len(prepared))
    ]
    assert sorted(slots) == list(range(len(prepared)))


def test_hard_pictures_come_up_more_often(prepared):
    examples = Examples(prepared, RECIPE, 0)
    for _ in range(3):
        examples.record(torch.arange(1, len(prepared)), torch.zeros(len(prepared) - 1))
    counts = np.bincount([slot for *_, slot in islice(examples, 400)])
    assert counts[0] > 2.5 * counts[1 : len(prepared)].mean()


def gradient(loss, labels, target):
    logits = torch.zeros(target.shape, requires_grad=True)
    Objective(loss, labels, np.array([8.0, 1, 1][: len(labels)]))(logits, target).sum().backward()
    return logits.grad


def test_negatives_teach_and_uncounted_pixels_do_not():
    target = torch.zeros((1, 2, 8, 8), dtype=torch.uint8)
    target[:, 0, :4] = 255
    pull = gradient(RECIPE.loss, POLYP, target)[0, 1]
    assert (pull[:4] > 0).all() and (pull[4:] == 0).all()


def test_balancing_weighs_a_rare_class_up():
    target = 255 * torch.eye(3, dtype=torch.uint8).view(1, 3, 1, 3).expand(1, 3, 3, 3)
    pull = gradient(Loss(cross_entropy=1, class_balanced=True), CAPSULE, target)
    assert pull[0, 1, 0, 1] / pull[0, 0, 0, 0] == pytest.approx(8)


def test_a_teacher_outlines_boxes_and_unlabelled_pictures_but_not_negatives(tmp_path):
    teacher = Teacher(mucosa.load(colour_model(tmp_path)), POLYP, weight=0.3)
    rgb, _, truth = monitor([(400, 150, 50)])
    plain = Sample("a", "", "train", Path(), Path(), "a")
    boxed = Sample("a", "", "train", Path(), Path(), "a", boxes=((1, Box(340, 90, 130, 130)),))
    background = np.stack([np.full_like(truth, 255), np.zeros_like(truth)])
    assert dice(teacher.advise(boxed, rgb, background)[1] > 127, truth) > 0.97
    assert dice(teacher.advise(plain, rgb, 0 * background)[1] > 127, truth) > 0.97
    assert not teacher.advise(plain, rgb, background)[1].any()


def test_calibration_recovers_the_true_odds():
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.uniform(0, 8, 5000), rng.uniform(-7, -1, 5000), np.ones(5000)])
    chances = 1 / (1 + np.exp(-features @ [1.1, 0.5, -2]))
    weights = fit_logistic(features, (rng.random(5000) < chances).astype(float))
    assert np.abs(1 / (1 + np.exp(-features @ weights)) - chances).mean() < 0.02


def test_a_covered_lesion_is_gone_and_a_decoy_spares_it(prepared):
    rng = np.random.default_rng(0)
    examples = [prepared[index] for index in range(len(prepared))]
    covered = [found for example in examples if (found := without_lesions(example, rng))]
    assert covered and not any(target[1].any() for _, target in covered)
    assert all(picture[..., 1].max() < (LESION[1] + TISSUE[1]) / 2 for picture, _ in covered)
    decoys = [with_decoy(example, rng) for example in examples]
    assert any(decoy is not example for decoy, example in zip(decoys, examples, strict=True))
    assert all(np.array_equal(decoy[1][1], e[1][1]) for decoy, e in zip(decoys, examples, strict=True))


def test_a_small_window_follows_a_lesion_in_the_corner():
    target = np.zeros((2, 200, 200), np.uint8)
    target[1, 5:20, 175:190] = 255
    example, rng = (np.zeros((200, 200, 3), np.uint8), target), np.random.default_rng(0)
    for follows in (True, False):
        settings = RECIPE.changed(augmentation={"follow_lesions": follows}).augmentation
        assert {warp(example, 48, settings, rng)[1][1].any() for _ in range(30)} == {follows}


def test_presence_pushes_down_a_mark_away_from_the_lesion():
    target = torch.zeros((1, 2, 64, 64), dtype=torch.uint8)
    target[:, 1, 4:12, 4:12] = 255
    target[:, 0] = 255 - target[:, 1]
    logits = torch.zeros((1, 2, 64, 64))
    logits[:, 1, 50:54, 50:54] = 8
    Objective(Loss(presence=1), POLYP, np.ones(2))(logits.requires_grad_(), target).sum().backward()
    pull = logits.grad[0, 1]
    assert pull[50:54, 50:54].sum() > 0.8 and pull[4:12, 4:12].sum() < -0.5


@pytest.mark.parametrize(("limit", "expected"), [(1, 0.35), (0.1, 0.55), (0, 0.7)])
def test_the_minimum_confidence_rises_until_negatives_are_quiet(limit, expected):
    def picture(confidence, is_true):
        row = [np.log(confidence / (1 - confidence)), 0, 1, is_true, is_true]
        return Evidence(np.array([row], float), is_negative=not is_true)

    pictures = [picture(c, True) for c in [0.37] * 5 + [0.9] * 5]
    pictures += [picture(c, False) for c in [0.1] * 7 + [0.42, 0.52, 0.95]]
    assert choose_confidence(pictures, np.array([1.0, 0, 0]), Export(false_alarm_limit=limit)) == expected


def test_the_share_loss_minds_how_much_of_a_class_there_is_and_not_where():
    target = torch.zeros((1, 3, 8, 8), dtype=torch.uint8)
    target[:, 0, :6], target[:, 2, 6:] = 255, 255
    objective, logits = Objective(Loss(shares=1), CAPSULE, np.ones(3)), target / 10
    assert objective(logits.flip(2), target).item() == pytest.approx(0, abs=1e-6)
    assert objective(logits.flip(1), target).item() == pytest.approx(0.5)
