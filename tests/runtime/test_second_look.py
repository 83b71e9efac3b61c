import json

import cv2
import numpy as np
import pytest
from tiny_models import LESION, TISSUE, colour_model

import mucosa
from mucosa.core.view import FieldOfView
from mucosa.runtime.second_look import with_second_look


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    once, twice = (colour_model(tmp_path_factory.mktemp("model"), size=64) for _ in range(2))
    card = json.loads((twice / "card.json").read_text())
    card["decision"]["second_look"] = True
    (twice / "card.json").write_text(json.dumps(card))
    return mucosa.load(once), mucosa.load(twice)


@pytest.mark.parametrize("centre", [(130, 60), (320, 200), (570, 370)])
def test_the_close_up_lands_where_it_was_taken(models, centre):
    truth = cv2.ellipse(np.zeros((400, 640), np.uint8), centre, (48, 22), 25, 0, 360, 1, -1)
    picture = np.where(truth[..., None], LESION, TISSUE).astype(np.uint8)
    picture[:, :60] = 0
    once, twice = ((model.segment(picture).mask != truth).sum() / truth.sum() for model in models)
    assert twice < 0.08 and twice <= once + 0.005


def look_again(first, second):
    calls = []

    def look(again, turns):
        calls.append(again)
        return second

    view = FieldOfView.whole((100, 100))
    return with_second_look(first, view, look), len(calls)


def test_an_empty_view_costs_no_second_look_and_a_doubted_mark_goes():
    quiet = np.stack([np.full((16, 16), 5, np.float32), np.zeros((16, 16), np.float32)])
    assert look_again(quiet, quiet)[1] == 0
    marked = quiet.copy()
    marked[1, 3:6, 9:12] = 7
    logits, calls = look_again(marked, quiet)
    assert calls == 2 and (logits[1] < logits[0]).all()


def test_a_large_lesion_is_looked_at_again_only_if_in_doubt():
    for peak, calls in [(12, 0), (3, 2)]:
        first = np.stack([np.zeros((16, 16), np.float32), np.full((16, 16), -5, np.float32)])
        first[1, 2:12, 2:12] = peak
        assert look_again(first, first)[1] == calls
