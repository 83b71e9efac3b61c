import numpy as np
import pytest

from mucosa.capsule.frames import ROW, FrameScores
from mucosa.capsule.report.timeline import timeline
from mucosa.capsule.study import Study
from mucosa.runtime.card import InputSpec, ModelCard


def ticks_of(numbers, is_timed=False):
    rows = np.zeros(len(numbers), ROW)
    rows["frame"], rows["time_s"], rows["clean"] = numbers, np.divide(numbers, 2), 1
    card = ModelCard(name="any", labels=["clean", "dark", "floats"], task="cleanliness", input=InputSpec())
    ticks = timeline(Study("s", FrameScores(rows, ["a"]), card, is_timed=is_timed)).ticks
    return {label: place for place, label in ticks}


def test_ticks_fall_on_round_frames_within_the_bounds():
    ticks = ticks_of(range(1500, 6500))
    assert list(ticks) == ["2,000", "3,000", "4,000", "5,000", "6,000"]
    assert ticks["4,000"] == pytest.approx(50, abs=0.1)
    assert ticks_of([7]) == {"7": 50}


def test_ticks_fall_on_round_times():
    assert list(ticks_of(range(100, 30_000), is_timed=True)) == ["1:00:00", "2:00:00", "3:00:00", "4:00:00"]
