from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mucosa.capsule import analysis
from mucosa.capsule.bounds import parse_bound
from mucosa.capsule.frames import ROW, FrameScores
from mucosa.capsule.report.page import write_report
from mucosa.capsule.study import Study
from mucosa.capsule.visualization import class_shares
from mucosa.core.errors import MucosaError
from mucosa.core.times import clock
from mucosa.phantoms.capsule import write_capsule_study
from mucosa.phantoms.capsule_frame import capsule_frame
from mucosa.runtime.card import InputSpec, ModelCard

SHARES = st.lists(st.floats(0, 1), min_size=1, max_size=40)


def scores(clean, dark=0.0):
    records = np.zeros(len(clean), ROW)
    records["frame"], records["time_s"], records["dark"] = np.arange(len(clean)), np.nan, dark
    records["clean"], records["non_clean"] = clean, 1 - np.array(clean)
    return FrameScores(records, ["study.mp4"])


def test_stages_and_bands_begin_at_their_limits():
    assert analysis.stage_of([1, 0.9, 0.899, 0.7, 0.3, 0.1, 0.099, 0]).tolist() == [1, 1, 2, 3, 7, 9, 10, 10]
    assert list(map(analysis.band, (0.75, 0.749, 0.5, 0.499))) == [
        "high",
        "intermediate",
        "intermediate",
        "low",
    ]


def test_a_glimpse_does_not_end_a_poor_stretch():
    clean = [0.1, 0.9, 0.9, 0.9, 0.2, 0.2, 0.9, 0.9, 0.2, 0.9, 0.9, 0.9, 0.4, 0.4]
    assert [(s.first, s.last) for s in analysis.poor_stretches(scores(clean))] == [(4, 8), (12, 13), (0, 0)]
    assert analysis.poor_stretches(scores([0.5, 1])) == []
    assert analysis.poor_stretches(scores([0.4, 0.5, 0.6, 0.1]))[0].typical_frame == 0


def test_darkness_passes_within_five_frames_and_lasts_from_six():
    dark = np.array([0, *[0.8] * 5, 0, *[0.5] * 6, 0, 0, 0, 0, 0, 0, 0])
    found = analysis.darkness(scores(1 - dark, dark))
    assert (found.passing, found.lasting) == pytest.approx((0.2, 0.15))
    assert found.score_without_passing == pytest.approx(0.65 / 0.8)


@given(SHARES)
def test_the_parts_add_up_to_the_whole(clean):
    frames = scores(clean, 1 - np.array(clean))
    assert sum(stage.frames for stage in analysis.stages(frames)) == len(clean)
    assert (analysis.lasting_dark(frames.dark) <= frames.dark).all()
    if thirds := analysis.thirds(frames):
        assert sum(third.clean * third.frames for third in thirds) == pytest.approx(sum(clean))
        assert np.ptp([third.frames for third in thirds]) <= 1


@pytest.mark.parametrize(
    ("text", "bound"),
    [(" 12 ", 12), ("1:02:03.5", 3723.5), ("90s", 90.0), ("a\\b.jpg", "a/b.jpg"), ("", None)],
)
def test_bounds(text, bound):
    assert (parse_bound(text), type(parse_bound(text))) == (bound, type(bound))


@given(st.text("0123456789:.-s a", max_size=30), st.integers(0, 10**6))
def test_any_bound_is_read_or_refused(text, seconds):
    with suppress(MucosaError):
        bound = parse_bound(text)
        assert not isinstance(bound, int | float) or bound >= 0
    assert parse_bound(clock(seconds, hours=True)) == seconds


def test_the_report_does_not_grow_with_the_study(tmp_path):
    card = ModelCard(
        name="m", labels=["clean", "dark", "floats"], input=InputSpec(), limits=["Not <validated>."]
    )
    clean = np.random.default_rng(0).random(100_000)
    write_report(tmp_path / "report.html", Study("long", scores(clean, (1 - clean) / 2), card), {})
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(page) < 60_000
    assert "Not &lt;validated&gt;." in page


def test_a_phantom_has_the_shares_asked_for(tmp_path):
    rgb, mask = capsule_frame(np.random.default_rng(0), dark=0.3, floats=0.2, size=128)
    assert class_shares(mask, 3) == pytest.approx([0.5, 0.3, 0.2], abs=0.005)
    assert np.median(rgb[mask == 1]) < 20 < np.median(rgb[mask == 0])
    assert not rgb[mask == 255].any()
    assert write_capsule_study(tmp_path, frames=3, size=64).sum(axis=1) == pytest.approx([1, 1, 1])
    assert len(list(tmp_path.iterdir())) == 3
