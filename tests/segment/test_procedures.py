import csv
import shutil

import pytest
from lesion_clips import write_clip
from tiny_models import colour_model

import mucosa
from mucosa.cohorts.design import Request
from mucosa.core.errors import InputError
from mucosa.polyps.results.procedures import Procedures, design_for
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.reports import refresh
from mucosa.polyps.results.reviewed import Marks, Reviewed
from mucosa.polyps.results.schema import Video
from mucosa.polyps.results.timeline import Timeline
from mucosa.polyps.review.edits import Edits, EditsFile, write_edits

TABLE = """Source;Endoscopist;Caecum_s;Withdrawal end;Stopwatch
a;A;0,2;1,0;0,9
b;A;no;;
c;B;0,4;0:01;0,5
d;B;;;
"""
TEN_MINUTES = Timeline(starts_s=[0, 200, 260], scenes=["clear", "blurred", "clear"], end_s=600)


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    """All but b have a finding."""
    folder = tmp_path_factory.mktemp("audit")
    (folder / "in").mkdir()
    write_clip(folder / "in/a.mp4", 30, lesion_in=range(10, 22))
    write_clip(folder / "in/b.mp4", 30, lesion_in=[])
    for name in "cd":
        shutil.copy(folder / "in/a.mp4", folder / f"in/{name}.mp4")
    (folder / "cases.csv").write_text(TABLE)
    options = {
        "table": folder / "cases.csv",
        "by": "endoscopist",
        "reader": "stopwatch",
        "against": "withdrawal_s",
    }
    return mucosa.segment(
        folder / "in", folder / "out", model=colour_model(folder / "m"), overlay=False, **options
    )


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def figures(tmp_path, heading, cells, marks=None):
    (tmp_path / "t.csv").write_text(f"source,{heading}\na,{cells}\n")
    design = design_for(Request(tmp_path / "t.csv"), {"a.mp4": "a.mp4"})
    reviews = {"a.mp4": Reviewed([], marks)} if marks else {}
    procedures = Procedures([Video(source="a.mp4", stem="a", timeline=TEN_MINUTES)], reviews, design)
    return procedures.figures["a.mp4"] | {"notes": procedures.statistics.notes}


def test_every_video_has_a_row_with_the_users_columns_and_marks(audit):
    table = rows(audit.folder / "procedures.csv")
    assert list(table[0])[:5] == ["source", "duration_s", "inside_s", "clear_s", "findings"]
    shown = [
        [row[key] for key in ("findings", "Endoscopist", "caecum_reached", "withdrawal_s")] for row in table
    ]
    assert shown == [["1", "A", "1", "0.8"], ["0", "A", "0", ""], ["1", "B", "1", "0.6"], ["1", "B", "", ""]]
    [agreement] = rows(audit.folder / "agreement.csv")
    assert (float(agreement["bias"]), float(agreement["sd"])) == pytest.approx((0, 0.02**0.5), abs=1e-5)


def test_without_a_review_there_is_no_detection_rate(audit):
    measures = {row["measure"] for row in audit.to_json()["statistics"]["groups"]}
    assert "findings" in measures and not {"polyp_detected", "accepted"} & measures
    assert "none counts as a polyp" in (audit.folder / "report.html").read_text(encoding="utf-8")


def test_only_accepted_findings_count_and_only_adenomas_as_adenomas(audit, tmp_path):
    folder = shutil.copytree(audit.folder, tmp_path / "out")
    for stem, histology in (("a", "tubular adenoma"), ("c", "hyperplastic")):
        edits = Edits(findings={1: {"verdict": "accepted", "histology": histology}})
        write_edits(folder, stem, EditsFile(edits=edits))
    assert refresh(read_result(folder)) == []
    rates = {
        (row["measure"], row["group"]): (row["mean"], row["undecided"]) for row in rows(folder / "groups.csv")
    }
    assert [rates["polyp_detected", group] for group in "AB"] == [("0.5", "0"), ("0.5", "1")]
    assert [rates["adenoma_detected", group] for group in "AB"] == [("0.5", "0"), ("0.0", "1")]
    counts = [(row["accepted"], row["undecided"], row["adenomas"]) for row in rows(folder / "procedures.csv")]
    assert counts == [("1", "0", "1"), ("0", "0", "0"), ("1", "0", "0"), ("0", "1", "0")]


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("caecum_s,withdrawal_end_s", "3:00,540", {"withdrawal_s": 360, "clear_withdrawal_s": 300}),
        ("Cecum", "1", {"caecum_reached": 1, "caecum_s": None}),
        ("caecum_s", "0", {"caecum_reached": 1, "caecum_s": 0, "withdrawal_s": None}),
        ("caecum reached", "No", {"caecum_reached": 0}),
        ("BBPS", "2+3+1", {"boston": 6, "boston_left": 1}),
        ("boston", "7", {"boston": 7}),
        ("boston_right,boston_transverse,boston_left", "0,3,2", {"boston": 5}),
        ("boston_right,boston_left", "3,2", {"boston": None, "boston_right": 3}),
    ],
)
def test_marks_from_the_table(tmp_path, heading, cells, expected):
    assert expected.items() <= figures(tmp_path, heading, cells).items()


def test_a_reviewer_who_corrects_one_boston_score_keeps_the_tables_other_two(tmp_path):
    row = figures(tmp_path, "boston", "2+3+2", Marks(boston=(0, None, None)))
    assert (row["boston_right"], row["boston_transverse"], row["boston"]) == (0, 3, 5)


def test_a_reviewers_marks_win(tmp_path):
    typed = ("caecum_s,withdrawal_end_s,boston", "180,540,9")
    row = figures(tmp_path, *typed, Marks(240, True, boston=(1, 1, 2)))
    assert (row["withdrawal_s"], row["boston"]) == (300, 4)
    row = figures(tmp_path, *typed, Marks(caecum_reached=False))
    assert (row["caecum_reached"], row["withdrawal_s"], row["boston"]) == (0, None, 9)


def test_a_time_of_day_is_not_taken_for_a_mark(tmp_path):
    row = figures(tmp_path, "caecum_s,withdrawal_end_s", "9:14:00,9:21:30")
    assert row["withdrawal_s"] is None
    assert "beyond the recording's end" in row["notes"][0]


@pytest.mark.parametrize(
    ("heading", "cells", "message"),
    [
        ("caecum_s,withdrawal_end_s", "300,200", "not after the caecum"),
        ("caecum_s,caecum_reached", "300,no", "but the caecum has a time"),
        ("caecum_reached", "maybe", "not yes or no"),
        ("boston_left", "4", "from 0 to 3"),
        ("boston", "6.5", "from 0 to 9"),
    ],
)
def test_an_impossible_mark_is_named(tmp_path, heading, cells, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        figures(tmp_path, heading, cells)
