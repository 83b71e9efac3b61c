"""The rules by which a picture counts as late, still or lost, on a clock of the test's own."""

import numpy as np
import pytest
from lesion_clips import BORDER, monitor

from mucosa.core.frame import Frame
from mucosa.core.view import FieldOfView
from mucosa.media.live.lag import Lag
from mucosa.viewer.live.outages import Outages
from mucosa.viewer.live.stillness import Stillness

STEP_S = 0.04


def lags(gaps_s, busy_s=0.005):
    """After each frame of a 25 fps stream, read `gaps_s` apart by a reader busy for `busy_s` of each."""
    lag, read_at = Lag(), 100.0
    for index, gap_s in enumerate([0, *gaps_s]):
        read_at += gap_s
        lag.add(index * STEP_S, read_at, max(0, gap_s - busy_s))
        yield lag.seconds, lag.is_hopeless


@pytest.mark.parametrize("pause_s", [0.3, 1.5, 2.0, 2.9])
def test_a_senders_pauses_make_no_frame_late(pause_s):
    assert max(lags(([STEP_S] * 25 + [pause_s]) * 10)) == (0, False)


def test_frames_that_waited_for_a_busy_reader_are_late_until_it_has_caught_up():
    seconds = [each for each, _ in lags([STEP_S] * 5 + [1.04] + [0.005] * 40, busy_s=2)]
    assert seconds[6] == pytest.approx(1, abs=0.01) and seconds[16] > 0.5 and seconds[-1] == 0


@pytest.mark.parametrize("gap_s", [0.044, 0.1, 0.4])
def test_a_link_that_is_too_slow_shows_as_late_and_is_given_up(gap_s):
    seconds, is_hopeless = zip(*lags([gap_s] * 250), strict=True)
    assert 0.5 < seconds[is_hopeless.index(True)] < 3.5


def test_short_hitches_that_add_up_do_not_leave_it_late_for_long():
    outcome = list(lags(([STEP_S] * 5 + [0.2]) * 5 + [STEP_S] * 80))
    assert outcome[-1][1] and not outcome[30][1]


def view_from(left):
    return FieldOfView((240, 320), np.array([[left, 0], [320, 0], [320, 240], [left, 240]], np.float32))


def stillness(pictures, step_s=STEP_S, views=lambda index: BORDER):
    judge = Stillness()
    for index, rgb in enumerate(pictures):
        judge.update(Frame(rgb), view_from(views(index)), index * step_s)
        yield judge.is_still


def test_a_repeated_frame_stays_still_while_the_view_settles_and_key_frames_flicker():
    plain, flickering = monitor(), monitor((200, 120, 6))
    pictures = [flickering if index == 60 else plain for index in range(120)]
    pictures += [monitor((150 + 4 * index, 120, 30)) for index in range(3)]
    states = list(stillness(pictures, views=lambda index: BORDER + index // 10))
    assert not any(states[:24]) and all(states[26:-1]) and not states[-1]


@pytest.mark.parametrize("step_s", [STEP_S, 0.5, 1.5])
def test_a_moving_picture_is_never_still_however_slow_its_source(step_s):
    assert not any(stillness((monitor((150 + 2 * index, 120, 30)) for index in range(40)), step_s))


def test_gaps_and_still_stretches_are_outages_and_a_long_one_is_told_as_it_goes():
    spans = []
    outages = Outages(lambda *span: spans.append(span))
    for time_s in (0, 0.3, 0.6, 4, 4.25):
        outages.note_live(time_s, 0.4)
    for time_s in np.arange(4.5, 6.6, 0.25):
        outages.note_still(time_s)
    assert spans == [(0.6, 4), (4, 6)]
    outages.note_live(6.6, 0.4)
    outages.note_live(6.7, 0.4)
    assert spans[2:] == [(6, 6.6)]
