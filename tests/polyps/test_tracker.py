import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lesion_clips import monitor, tissue
from tiny_models import colour_model

import mucosa
from mucosa.core.frame import Frame
from mucosa.core.labels import LabelSet
from mucosa.core.segmentation import Region, Segmentation
from mucosa.core.view import Box, FieldOfView
from mucosa.media.stills import read_image
from mucosa.polyps.tracker import Tracker, TrackerState
from mucosa.polyps.tracking import track
from mucosa.polyps.tracking.lesion import REJOIN_S
from mucosa.polyps.tracking.track import HOLD_S

LABELS = LabelSet(("background", "polyp", "ulcer"))
STILL = tissue()
BLURRED = cv2.GaussianBlur(STILL, (0, 0), 8)


def disc(x=120, y=120, radius=25, confidence=0.95, label="polyp"):
    outline = cv2.ellipse2Poly((x, y), (radius, radius), 0, 0, 360, 6)
    box = Box(*cv2.boundingRect(outline))
    mask = np.ones((box.height, box.width), np.uint8)
    return Region(label, box, round(np.pi * radius**2), confidence, outline, mask)


def result(index, time_s, regions, rgb=STILL, faint=None):
    """`faint` is the centre of a disc that is in the logits but too doubtful to be a region."""
    logits = np.zeros((3, 60, 60), np.float32)
    logits[1:] = -5
    if faint:
        cv2.circle(logits[1], (faint[0] // 4, faint[1] // 4), 6, 0.5, cv2.FILLED)
    view = FieldOfView.whole(rgb.shape[:2])
    return Segmentation(Frame(rgb, "clip", index, time_s), view, LABELS, regions, logits)


def play(regions, fps=25, pictures=lambda index: STILL):
    tracker = Tracker()
    shown = [tracker.update(result(i, i / fps, found, pictures(i))) for i, found in enumerate(regions)]
    return tracker.findings, shown


@pytest.mark.parametrize("fps", [10, 25, 30, 60])
def test_a_polyp_is_raised_once_and_within_130_ms(fps):
    (finding,), shown = play([[]] * 5 + [[disc()]] * 20 + [[]] * 5, fps)
    assert (finding.start_frame, finding.end_frame, finding.frames) == (5, 24, 20)
    assert 0 < finding.raised_s - 5 / fps <= 0.13
    assert [frame.time_s for frame in shown if frame.raised] == [finding.raised_s]


@pytest.mark.parametrize("fps", [25, 30])
def test_one_missed_frame_does_not_delay_it_past_130_ms(fps):
    (finding,), _ = play([[disc()], [disc()], [], [disc()], [disc()]], fps)
    assert finding.raised_s <= 0.13


@pytest.mark.parametrize("fps", [1, 25, 60])
def test_one_frame_glints_raise_nothing(fps):
    findings, shown = play([[disc()], [], []] * 10, fps)
    assert not findings
    assert not any(frame.sightings for frame in shown)


def test_regions_that_jump_about_raise_nothing():
    assert not play([[disc(x, y, 10)] for x, y in [(30, 30), (200, 30), (200, 200), (30, 200)] * 5])[0]


def test_a_doubtful_region_must_last_longer():
    assert not play([[disc(confidence=0.55)]] * 5)[0]
    assert len(play([[disc(confidence=0.55)]] * 12)[0]) == 1
    assert not play([[disc(confidence=0.3)]] * 20)[0]
    assert len(play([[disc(confidence=0.3)]] * 30)[0]) == 1


def test_the_outline_is_held_through_a_drop_out_but_not_for_long():
    (finding,), shown = play([[disc()]] * 5 + [[]] * 3 + [[disc()]] * 2 + [[]] * 10)
    assert [[seen.is_held for seen in frame.sightings] for frame in shown[4:9]] == [
        [False], [True], [True], [True], [False],
    ]  # fmt: skip
    assert max(frame.time_s for frame in shown if frame.sightings) <= finding.end_s + HOLD_S + 1e-6


@pytest.mark.parametrize(("faint", "lasts_s"), [((124, 120), REJOIN_S), ((200, 200), HOLD_S)])
def test_a_faint_region_in_its_place_keeps_the_outline_for_a_while(faint, lasts_s):
    tracker = Tracker()
    shown = [tracker.update(result(i, i / 25, [disc()] if i < 5 else [], faint=faint)) for i in range(70)]
    (finding,) = tracker.findings
    assert finding.end_frame == 4
    last_s = max(frame.time_s for frame in shown if frame.sightings)
    assert last_s - finding.end_s == pytest.approx(lasts_s, abs=0.05)


def test_a_piece_that_breaks_away_is_no_new_finding():
    assert len(play([[disc(120, radius=80)]] * 5 + [[disc(60), disc(180)]] * 5)[0]) == 1


def test_a_held_outline_moves_with_the_camera():
    regions = [[disc(60 + 12 * index)] for index in range(5)] + [[]] * 3
    _, shown = play(regions, pictures=lambda index: tissue(12 * index))
    assert shown[-1].sightings[0].outline.mean(axis=0) == pytest.approx((60 + 12 * 7, 120), abs=4)


def test_a_small_polyp_is_followed_through_fast_camera_motion():
    regions = [[disc(20 + 45 * index, radius=8)] for index in range(5)]
    (finding,), _ = play(regions, pictures=lambda index: tissue(45 * index))
    assert finding.frames == 5


def test_outlines_are_steadied_without_trailing():
    _, shown = play([[disc(50 + 6 * index, radius=30 + index % 2 * 2)] for index in range(20)])
    outlines = np.array([frame.sightings[0].outline for frame in shown[5:]])
    centres = outlines.mean(axis=1)
    radii = np.linalg.norm(outlines - centres[:, None], axis=2).mean(axis=1)
    assert centres[:, 0] == pytest.approx(50 + 6 * np.arange(5, 20), abs=1)
    assert np.abs(np.diff(radii)).mean() < 1


def spotted(seed):
    """Mucosa with a lesion in the middle whose colour and pattern are its own."""
    rng, rgb = np.random.default_rng(seed), STILL.copy()
    cells = int(rng.integers(4, 30))
    pattern = cv2.resize(rng.normal(0, 22, (cells, 30 - cells // 2, 3)), (240, 240)) + rng.uniform(70, 230, 3)
    inside = cv2.circle(np.zeros((240, 240), np.uint8), (120, 120), 25, 1, cv2.FILLED) > 0
    rgb[inside] = pattern.clip(0, 255)[inside]
    return rgb


def one_after_another(seeds, away=0):
    pictures = [rgb for seed in seeds for rgb in [spotted(seed)] * 10 + [STILL] * away]
    return play([[] if rgb is STILL else [disc()] for rgb in pictures], pictures=pictures.__getitem__)[0]


def test_a_polyp_that_returns_is_the_same_finding():
    (finding,) = one_after_another([0, 0], away=200)
    assert np.ravel(finding.spans) == pytest.approx([0, 9 / 25, 210 / 25, 219 / 25])


@pytest.mark.parametrize(("next_scene", "findings"), [(STILL, 1), (np.rot90(STILL).copy(), 2)])
def test_a_changed_look_is_another_polyp_only_after_a_cut(monkeypatch, next_scene, findings):
    before, after = np.array([1, 0], "f"), np.array([0.35, 0.937], "f")
    monkeypatch.setattr(track, "look_of", lambda frame, box: before if frame.index < 10 else after)
    assert len(play([[disc()]] * 20, pictures=lambda i: STILL if i < 10 else next_scene)[0]) == findings


def test_real_polyps_one_after_another_are_a_finding_each(shared_data):
    pictures, regions = [], []
    for path in sorted((shared_data / "kvasir-seg" / "images").iterdir())[:8]:
        mask = cv2.imread(str(shared_data / "kvasir-seg" / "masks" / path.name), cv2.IMREAD_GRAYSCALE)
        x, y, width, height = cv2.boundingRect((cv2.resize(mask, (384, 384)) > 127).view(np.uint8))
        pictures += [cv2.resize(read_image(path), (384, 384), interpolation=cv2.INTER_AREA)] * 5
        regions += [[disc(x + width // 2, y + height // 2, max(width, height) // 2)]] * 5
    findings, _ = play(regions, pictures=pictures.__getitem__)
    assert [finding.start_frame for finding in findings] == list(range(0, 40, 5))


def test_a_restored_tracker_knows_a_polyp_again():
    tracker = Tracker()
    for index in range(10):
        tracker.update(result(index, index / 25, [disc()], spotted(0)))
    tracker = Tracker.restored(TrackerState.model_validate_json(tracker.state().model_dump_json()))
    for index in range(200, 210):
        tracker.update(result(index, index / 25, [disc()], spotted(0)))
    assert [(finding.start_frame, finding.end_frame) for finding in tracker.findings] == [(0, 209)]


def test_two_polyps_are_two_findings_but_two_pieces_of_one_are_one():
    assert len(play([[disc(50), disc(190)]] * 5)[0]) == 2
    assert len(play([[disc(90), disc(145)]] * 5)[0]) == 1


def test_a_lesion_whose_class_wavers_is_one_finding_of_its_usual_class():
    findings, _ = play([[disc(label=label)] for label in ["polyp"] * 4 + ["ulcer", "ulcer", "polyp"] * 6])
    assert [(finding.label, finding.frames) for finding in findings] == [("ulcer", 22)]


def test_the_best_frame_is_the_confident_one():
    (finding,), _ = play([[disc(confidence=value)] for value in (0.8, 0.8, 0.8, 0.99, 0.8)])
    assert finding.best_frame == 3


def test_a_lasting_finding_ranks_above_one_with_a_lucky_frame():
    (lucky,), _ = play([[disc(confidence=value)] for value in (0.75, 0.75, 0.75, 0.999, 0.75)])
    (lasting,), _ = play([[disc(confidence=0.9)]] * 50)
    assert lucky.confidence < 0.7 < 0.85 < lasting.confidence <= 0.9


@pytest.mark.parametrize(
    ("fault", "rgb"),
    [
        ("dark", STILL // 10),
        ("blurred", BLURRED),
        ("blurred", cv2.putText(BLURRED.copy(), "DOE, JANE", (2, 234), 0, 0.4, (255, 255, 255))),
        ("outside", cv2.line(np.full_like(STILL, (40, 110, 190)), (0, 60), (240, 150), (10, 50, 90), 3)),
        ("outside", STILL // np.uint8(1 + 2 * (np.indices((240, 240, 1)) // 40).sum(axis=0) % 4)),
        ("outside", np.repeat(STILL[..., :1], 3, axis=2)),
        (
            "outside",
            np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8).repeat(6, 0).repeat(6, 1),
        ),
    ],
)
def test_unusable_frames_raise_nothing(fault, rgb):
    findings, shown = play([[disc()]] * 12, pictures=lambda index: rgb)
    assert not findings
    assert {frame.scene.replace("wall", "blurred") for frame in shown} == {fault}


@pytest.mark.parametrize("colour", [(110, 130, 105), (50, 130, 170)], ids=["nbi", "indigo carmine"])
def test_green_and_blue_mucosa_is_usable(colour):
    rgb = (STILL * (np.array(colour) / STILL.mean(axis=(0, 1)))).clip(0, 255).astype(np.uint8)
    assert play([[disc()]] * 5, pictures=lambda index: rgb)[0]


def test_a_raised_polyp_is_followed_through_blur():
    (finding,), _ = play([[disc()]] * 20, pictures=lambda index: BLURRED if index > 4 else STILL)
    assert finding.end_frame == 19
    assert finding.best_frame <= 4


def test_a_stall_does_not_join_two_glints():
    tracker = Tracker()
    for index, time_s in enumerate([0.0, 30.0]):
        tracker.update(result(index, time_s, [disc()]))
    assert not tracker.findings


def test_a_size_change_keeps_the_finding():
    findings, _ = play([[disc()]] * 10, pictures=lambda index: STILL if index < 5 else tissue(size=300))
    assert [finding.end_frame for finding in findings] == [9]


places = st.lists(st.sampled_from([30, 60, 120, 200]), max_size=3, unique=True)


@given(st.lists(st.tuples(st.sampled_from([0.02, 0.04, 0.5, 2.1, 9.0]), places), max_size=25))
def test_findings_are_ordered_and_change_only_while_open(steps):
    tracker, now, closed, pictured = Tracker(), 0.0, {}, set()
    for index, (step, xs) in enumerate(steps):
        now += step
        shown = tracker.update(result(index, now, [disc(x, radius=12) for x in xs]))
        pictured.update(shown.improved)
        for sighting in shown.sightings:
            closed.pop(sighting.finding, None)
        closed.update({finding: finding.to_json() for finding in shown.closed})
    assert pictured == set(tracker.findings)
    assert all(finding.to_json() == row for finding, row in closed.items())
    assert all(f.start_s < f.raised_s <= f.best_s <= f.end_s for f in tracker.findings)


def test_arrays_need_a_rate_or_times(tmp_path):
    model, arrays = mucosa.load(colour_model(tmp_path)), [monitor((190, 120, 30))] * 8
    with pytest.raises(mucosa.MucosaError, match="no time"):
        Tracker().update(model.segment(arrays[0]))
    by_stream, by_tracker, by_time = Tracker(), Tracker(fps=10), Tracker()
    for index, (timed, untimed) in enumerate(
        zip(model.stream(arrays, fps=10), model.stream(arrays), strict=True)
    ):
        by_stream.update(timed)
        by_tracker.update(untimed)
        by_time.update(untimed, index / 10)
    for tracker in (by_stream, by_tracker, by_time):
        assert [(each.end_frame, each.end_s) for each in tracker.findings] == [(7, 0.7)]
