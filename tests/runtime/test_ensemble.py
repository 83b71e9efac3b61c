"""A model with a confirming network, on stills, recordings and live frames."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from lesion_clips import monitor
from tiny_models import SECOND_LESION, colour_model

import mucosa
from mucosa.core.frame import Frame
from mucosa.phantoms.polyp import PolypPhantom
from mucosa.runtime.confirmation import Schedule
from mucosa.runtime.network import Network

DISC = (200, 120, 30)


def confirmed_by(tmp_path, **opinion):
    main = colour_model(tmp_path / "main")
    shutil.copyfile(colour_model(tmp_path / "slow", size=64, **opinion) / "model.onnx", main / "slow.onnx")
    card = json.loads((main / "card.json").read_text())
    card["companions"] = [{"file": "slow.onnx", "input": {"size": 64}, "weight": 0.5, "confirms": True}]
    (main / "card.json").write_text(json.dumps(card))
    return mucosa.load(main)


def clip(count, lesion_in):
    quiet, marked = monitor(), monitor(DISC)
    return [
        Frame(marked if index in lesion_in else quiet, "clip", index, index / 30) for index in range(count)
    ]


def marked(results):
    return [result.frame.index for result in results if result.regions]


def test_a_lesion_counts_only_if_the_networks_agree_on_the_whole(tmp_path):
    agreeing, doubting = confirmed_by(tmp_path / "a"), confirmed_by(tmp_path / "b", lesion=SECOND_LESION)
    (region,) = agreeing.segment(monitor(DISC)).regions
    assert region.area == pytest.approx(np.pi * 30**2, rel=0.1)
    assert not doubting.segment(monitor(DISC)).regions
    assert not marked(doubting.stream(clip(30, range(30))))


def test_an_opinion_serves_the_frames_after_it(tmp_path, monkeypatch):
    sizes, call = [], Network.__call__
    monkeypatch.setattr(
        Network, "__call__", lambda n, *a, **k: sizes.append(n._spec.size) or call(n, *a, **k)
    )
    assert marked(confirmed_by(tmp_path).stream(clip(90, range(30, 60)))) == list(range(30, 60))
    assert sizes.count(128) == 90 and 6 <= sizes.count(64) <= 10


@pytest.mark.parametrize("confirms", [True, False])
@pytest.mark.parametrize("first", [40, 41, 42])
def test_skipping_quiet_frames_changes_no_region(tmp_path, confirms, first):
    model = confirmed_by(tmp_path) if confirms else mucosa.load(colour_model(tmp_path))
    frames = clip(180, range(first, 61))
    every, skipping = (list(model.session().stream(frames, skip_quiet=skip)) for skip in (False, True))
    assert [each.frame.index for each in skipping] == list(range(180))
    assert [[r.box for r in each.regions] for each in skipping] == [[r.box for r in e.regions] for e in every]
    assert marked(every) == list(range(first, 61))
    assert not any(each.is_skipped for each in every) and sum(each.is_skipped for each in skipping) > 55


def test_live_frames_are_confirmed_without_waiting(tmp_path):
    session = confirmed_by(tmp_path, lesion=SECOND_LESION).session()
    first, second = clip(2, range(2))
    session.segment(first)
    session._look.result()
    assert not session.segment(second).regions
    session.close()


def test_the_slow_network_looks_at_once_at_a_new_candidate_and_otherwise_twice_a_second():
    schedule = Schedule()
    looks = [frame.index for frame in clip(60, ()) if schedule.takes(frame, frame.index >= 36)]
    assert looks == [0, 15, 30, 36, 45, 54]


def test_an_exported_model_holds_its_own_copy_of_each_network(tmp_path):
    exported = mucosa.export(confirmed_by(tmp_path, lesion=SECOND_LESION).folder, tmp_path / "copy")
    shutil.rmtree(tmp_path / "main")
    assert not mucosa.load(exported).segment(monitor(DISC)).regions


def test_a_model_with_a_damaged_companion_is_not_exported(tmp_path):
    folder = confirmed_by(tmp_path).folder
    (folder / "slow.onnx").write_bytes(b"cut off")
    with pytest.raises(mucosa.InputError, match=r"slow\.onnx"):
        mucosa.export(folder, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


@pytest.mark.parametrize("file", ["/etc/model.onnx", "../../model.onnx", "a/b.onnx"])
def test_a_card_cannot_name_a_network_elsewhere(tmp_path, file):
    folder = confirmed_by(tmp_path).folder
    (folder / "card.json").write_text((folder / "card.json").read_text().replace("slow.onnx", file))
    with pytest.raises(mucosa.InputError, match="companions"):
        mucosa.load(folder)


def test_the_manuals_use_of_the_onnx_file_alone_gives_our_mask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mucosa.export("polyp-fast", "model")
    model = mucosa.load("model")
    result = max(
        (model.segment(shot.frame) for shot in PolypPhantom(fps=1)), key=lambda each: each.mask.sum()
    )
    names = {"view": result.frame.rgb[result.view.box.slices]}
    exec(
        (Path(__file__).parents[2] / "docs/embed.md").read_text().split("```python")[-1].split("```")[0],
        names,
    )
    ours = result.mask[result.view.box.slices] > 0
    assert (names["mask"] & ours).sum() > 0.9 * (names["mask"] | ours).sum()
