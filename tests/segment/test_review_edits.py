"""What edits make of a video's findings, and which pictures they settle."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mucosa.core.view import Box
from mucosa.polyps.finding import Finding
from mucosa.polyps.results.schema import Picture, Video
from mucosa.polyps.review.edits import Edits, EditsFile
from mucosa.polyps.review.findings import apply_edits
from mucosa.polyps.review.reviews import reviewed
from mucosa.polyps.review.truth import settled_moments

SPANS = [(1.0, 3.0), (5.0, 8.0)]
TRIANGLE = [[(0, 0), (9, 0), (0, 9)]]


def video(*best_s):
    findings = [Finding("a", n, "polyp", 1, 25, 1, spans=SPANS) for n in range(1, len(best_s) + 1)]
    pictures = [Picture(time_s=at, size=(10, 10), view=Box(0, 0, 10, 10)) for at in best_s]
    return Video(source="a", stem="a", findings=findings, pictures=dict(enumerate(pictures, 1)))


def drawn(moment, **fields):
    return {"label": "polyp", "moment": moment, "outlines": {moment: TRIANGLE}, **fields}


@given(st.lists(st.sampled_from([*range(1000, 3001, 40), *range(5000, 8001, 40)]), min_size=2, unique=True))
def test_splits_share_out_a_findings_time_and_each_part_keeps_its_own_picture(moments):
    record, edits = video(moments[0] / 1000), {}
    for number, moment in enumerate(moments[1:6], 2):
        parts = apply_edits(record, Edits(findings=edits))
        [whole] = [part for part in parts if part.distance_s(moment / 1000) == 0]
        edits[number] = drawn(moment, split_from=whole.number)
    parts = apply_edits(record, Edits(findings=edits))
    spans = sorted(span for part in parts for span in part.spans)
    assert all(part.predicted == 1 and part.distance_s(part.moment / 1000) == 0 for part in parts)
    assert all(earlier[1] < later[0] for earlier, later in pairwise(spans))
    assert sum(end - start for start, end in spans) == pytest.approx(5, abs=0.03)


@pytest.mark.parametrize(
    ("findings", "settled"),
    [
        ({1: {"verdict": "accepted"}}, [2000]),
        ({1: {"verdict": "accepted"}, 2: {"verdict": "wrong_outline"}}, []),
        ({1: {"verdict": "wrong_outline", "outlines": {2400: TRIANGLE}}}, [2400]),
        ({1: {"verdict": "not_polyp", "outlines": {2400: TRIANGLE}}, 2: {"verdict": "rejected"}}, []),
        ({1: {"verdict": "duplicate"}}, []),
        ({1: {"verdict": "accepted"}, 3: {"merged_into": 1}, 4: drawn(9000, merged_into=1)}, [2000, 9000]),
        ({1: {"verdict": "not_polyp"}, 4: drawn(9000, verdict="accepted", merged_into=1)}, []),
    ],
)
def test_a_picture_is_settled_only_by_an_outline_that_a_person_stands_for(findings, settled):
    edits = Edits(findings=findings)
    assert settled_moments(edits, apply_edits(video(2, 2, 6), edits)) == settled


def test_what_was_noted_of_a_finding_outlasts_its_merging():
    merged = {"merged_into": 1, "histology": "tubular adenoma", "size_mm": 9, "note": "snared"}
    edits = Edits(findings={1: {"verdict": "accepted", "size_mm": 6}, 2: merged})
    [lesion] = reviewed(video(2, 6), EditsFile(edits=edits)).lesions
    assert (lesion.is_adenoma, lesion.size_mm, lesion.note) == (True, 6, "merged with 2, snared")
