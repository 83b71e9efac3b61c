from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mucosa.polyps.results.timeline import Timeline


def timeline(scenes, outages=()):
    """A second of each."""
    made = Timeline()
    for second, scene in enumerate(scenes):
        made.add(scene, second)
    made.last_until(len(scenes))
    for outage in outages:
        made.add_outage(*outage)
    return made


@pytest.mark.parametrize(
    ("scenes", "inside_s"),
    [("clear dark blurred", 3), ("dark clear dark", 1), ("outside dark clear", 1), ("dark dark", 0)],
)
def test_darkness_is_inside_only_between_lit_stretches_that_are(scenes, inside_s):
    assert timeline(scenes.split()).inside_s == inside_s


@given(
    st.lists(st.sampled_from(["clear", "blurred", "dark", "outside"]), min_size=1, max_size=12),
    st.lists(st.tuples(st.integers(0, 14), st.integers(1, 3)), max_size=3).map(sorted),
)
def test_stretches_fill_the_video_and_lost_seconds_count_as_nothing_else(scenes, outages):
    made = timeline(scenes, [(start, start + length) for start, length in outages])
    lost = {second for start, length in outages for second in range(start, start + length)}
    stretches = made.stretches()
    assert (stretches[0].start_s, stretches[-1].end_s) == (0, made.end_s)
    assert all(a.end_s == b.start_s and a.scene != b.scene for a, b in pairwise(stretches))
    assert made.lost_s == len(lost)
    assert made.clear_between(0, len(scenes)) == sum(
        s == "clear" and n not in lost for n, s in enumerate(scenes)
    )
    assert made.clear_s <= made.inside_s <= made.end_s - made.lost_s
