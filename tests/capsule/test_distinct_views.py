import csv
import json
from itertools import pairwise

import cv2
import numpy as np
import pytest
from capsule_frames import frame, write_study

import mucosa
from mucosa.capsule import journal
from mucosa.capsule.distinct_views import Lingering, Sketch
from mucosa.core.engine import Engine
from mucosa.core.frame import Frame
from mucosa.core.view import FieldOfView
from mucosa.media.stills import read_image
from mucosa.phantoms.capsule_frame import capsule_frame

MOVING = [frame(0.3), frame(floats=0.3), frame(), frame(0.4, 0.2)]
DIRTY = frame(floats=0.8)


def sketch(rgb):
    return Sketch(Frame(rgb), FieldOfView.whole(rgb.shape[:2]))


def wall(seed):
    return capsule_frame(np.random.default_rng(seed), 0.1, 0.2, 160)[0]


def test_a_lingering_capsule_weighs_on_the_score_but_not_on_that_over_views(cli, model, tmp_path):
    brisk = write_study(tmp_path / "brisk", [*MOVING[:2], DIRTY, *MOVING[2:]])
    slow = write_study(tmp_path / "slow", [*MOVING[:2], *[DIRTY] * 16, *MOVING[2:]])
    printed = cli("score", brisk, slow, "-o", tmp_path / "out", "--model", model).stdout
    first, second = csv.DictReader((tmp_path / "out" / "studies.csv").read_text("utf-8-sig").splitlines())
    assert float(second["score"]) == pytest.approx(0.3, abs=0.02)
    assert float(second["distinct_score"]) == pytest.approx(float(first["score"]))
    assert (float(first["still_share"]), float(second["still_share"])) == (0, 0.75)
    assert "75%" in printed
    own = tmp_path / "out" / "studies" / "slow"
    assert json.loads((own / "study.json").read_text())["distinct_views"] == 5
    assert "stood still in 75%" in (own / "report.html").read_text(encoding="utf-8")


def test_noise_flicker_and_a_tremor_are_no_new_view():
    rng, lingering, rgb = np.random.default_rng(0), Lingering(), wall(0)
    shaken = (np.roll(rgb, rng.integers(-2, 3, 2), (0, 1)) * rng.uniform(0.95, 1.05) for _ in range(8))
    noisy = [(each + rng.normal(0, 4, rgb.shape)).clip(0, 255).astype(np.uint8) for each in shaken]
    assert [lingering.repeats(sketch(each)) for each in [*noisy, wall(1)]] == [False, *[True] * 7, False]


def test_a_slow_drift_adds_up_to_new_views():
    lingering, rgb = Lingering(), wall(0)
    turned = (cv2.warpAffine(rgb, cv2.getRotationMatrix2D((80, 80), a, 1), (160, 160)) for a in range(90))
    assert 3 <= sum(not lingering.repeats(sketch(each)) for each in turned) <= 20


def test_a_blank_wall_is_not_the_same_view_as_darkness():
    assert not sketch(frame()).shows_same_view(sketch(frame(1)))
    assert sketch(frame(1)).shows_same_view(sketch(frame(1)))


def test_real_frames_of_other_places_are_new_views(shared_data):
    sketches = [
        sketch(read_image(path)) for path in sorted((shared_data / "capsule" / "raw-576").glob("*.jpg"))
    ]
    assert not any(a.shows_same_view(b) for a, b in pairwise(sketches))


def test_a_view_goes_on_across_an_interruption(model, tmp_path, monkeypatch):
    def stop_at_five(task, done, total):
        if done == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(journal, "_BATCH", 2)
    folder = write_study(tmp_path / "s", [MOVING[0], *[DIRTY] * 6, MOVING[1]])
    with pytest.raises(KeyboardInterrupt):
        mucosa.score(folder, tmp_path / "out", model=model, progress=stop_at_five)
    assert mucosa.score(folder, tmp_path / "out", model=model).frames.views.tolist() == [1, *[2] * 6, 3]


def test_the_network_does_not_run_again_on_an_unchanged_frame(model, monkeypatch):
    runs, run = [], Engine.__call__
    monkeypatch.setattr(Engine, "__call__", lambda self, picture: runs.append(1) or run(self, picture))
    results = list(mucosa.load(model, threads=1).stream([DIRTY] * 5 + [frame()]))
    assert len(runs) == 2
    assert [(each.mask == 2).any() for each in results] == [True] * 5 + [False]
