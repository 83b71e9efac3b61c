import pytest
from hypothesis import given
from hypothesis import strategies as st

from mucosa.core.names import NameIndex, folded, shortest_distinct
from mucosa.core.times import clock, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1:02:05", 3725),
        ("1:35,5", 95.5),
        ("75:00", 4500),
        ("90 s", 90),
        ("1:75", None),
        ("1:75:00", None),
        ("90", None),
    ],
)
def test_times(text, seconds):
    assert parse_time(text) == seconds


@given(st.integers(0, 10**6), st.booleans())
def test_a_shown_time_reads_back(tenths, hours):
    assert parse_time(clock(tenths / 10, hours=hours)) == pytest.approx(tenths / 10)


def test_a_name_is_as_short_as_it_can_be():
    paths = [("kvasir", "a"), ("clinic", "1"), ("colon", "1"), ("x", "b"), ("x", "B"), ("y", "c")]
    assert shortest_distinct(paths, "_", ["C"]) == ["a", "clinic_1", "colon_1", "b", "B_2", "y_c"]


@given(st.lists(st.lists(st.text("aA_2", min_size=1, max_size=3), min_size=1, max_size=3)))
def test_no_two_names_clash(paths):
    assert len(set(map(folded, shortest_distinct(paths, "_")))) == len(paths)


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("MÜLLER", ["Mu\u0308ller.mp4"]),
        ("7", ["007.mp4"]),
        ("x", ["x.mp4"]),
        ("archive\\a\\X", ["a/x.mp4"]),
        ("y", ["a/y.mp4", "b/y.avi"]),
        ("y.avi", ["b/y.avi"]),
        ("case 1", []),
    ],
)
def test_a_source_is_known_by_what_people_call_it(typed, found):
    names = ["Mu\u0308ller.mp4", "007.mp4", "x.mp4", "a/x.mp4", "a/y.mp4", "b/y.avi", "case 1.2"]
    assert NameIndex({name: f"/archive/{name}" for name in names}).find(typed) == found
