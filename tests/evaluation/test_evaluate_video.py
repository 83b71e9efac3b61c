from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scored_datasets import painted, squares
from tiny_models import colour_model

import mucosa
from mucosa.core.files import write_json, write_stored, write_text
from mucosa.core.labels import POLYP
from mucosa.evaluation.videos.figures import summarize_videos
from mucosa.evaluation.videos.matching import Video
from mucosa.evaluation.videos.spans import Span
from mucosa.media.video.writer import VideoWriter
from mucosa.polyps.finding import Finding
from mucosa.polyps.results import schema
from mucosa.polyps.results.timeline import Timeline
from mucosa.runtime.card import InputSpec, ModelCard

TABLE = (
    "source,polyp,start_s,end_s\nday 1/a.mp4,A,10,20\nday 1/a.mp4,A,30,40\nday 1/a.mp4,B,70.5,80\nb.mp4,,,\n"
)


def write_result(folder, videos):
    """`videos` gives each one's duration, and when each finding is shown. Only those frames have rows."""
    card = ModelCard(name="model", labels=list(POLYP.names), input=InputSpec())
    stems = [f"v{number}" for number in range(len(videos))]
    write_json(folder / "summary.json", {})
    write_stored(folder / schema.INDEX_FILE, schema.Index(card=card, settings=schema.Settings(), stems=stems))
    for stem, (source, (duration_s, findings)) in zip(stems, videos.items(), strict=True):
        timeline = Timeline(starts_s=[0], scenes=["clear"], end_s=duration_s)
        video, lines = schema.Video(source=source, stem=stem, timeline=timeline), []
        for number, spans in enumerate(findings, 1):
            video.findings.append(Finding(source, number, "polyp", spans[0][0], 0, spans[0][0], spans[-1][1]))
            for start, end in spans:
                for frame in range(start * 10, end * 10 + 1):
                    shown = [schema.Shown(finding=number, points=[])] * (frame < end * 10)
                    row = schema.FrameRow(frame=frame, time_s=frame / 10, scene="clear", shown=shown)
                    lines.append(row.model_dump_json() + "\n")
        write_stored(folder / schema.record_file(stem), schema.RecordFile(record=video))
        write_text(folder / schema.journal_file(stem), "".join(lines))


@pytest.fixture
def evaluate(cli, tmp_path):
    # The second finding returns, and is not shown while polyp B is in view.
    first = [[(32, 45)], [(60, 61), (100, 101)]]
    write_result(tmp_path / "found", {"day 1/a.mp4": (120, first), "b.mp4": (60, [[(5, 6)]])})

    def run(table, *options):
        (tmp_path / "polyps.csv").write_text(table)
        return cli("evaluate", tmp_path / "polyps.csv", "--predictions", tmp_path / "found", *options)

    return run


def test_sensitivity_delay_and_false_alarms(evaluate, tmp_path):
    result = evaluate(TABLE, "--json", "-o", tmp_path / "out").json
    assert (result["polyps"], result["sensitivity"], result["false_alarms"]) == (2, 0.5, 2)
    assert result["median_time_to_detection_s"] == 10 + 2
    assert result["false_alarms_per_minute"] == pytest.approx(2 / 3)
    assert result["polyp_free_time_marked"] == pytest.approx(8 / (180 - 29.5))
    assert result["frame_specificity"] == pytest.approx(1 - 8 / (180 - 29.5))
    assert result["frame_sensitivity"] == pytest.approx(8 / 29.5)
    assert [row["share_marked"] for row in result["by_polyp"]] == [0.4, 0]
    assert "only 2 videos" in result["caveats"][0]
    assert (tmp_path / "out" / "false_alarms.csv").read_text().splitlines()[2] == "b.mp4,5.0,6.0"
    assert "missed" in (tmp_path / "out" / "report.html").read_text()
    assert "Found 1 of 2 polyps" in evaluate(TABLE).stdout


def test_a_table_as_people_type_it(evaluate):
    typed = "Source;Polyp;Start_s;End_s\nDay 1\\A.MP4;A;0:10;0:20\na;a;30;00:00:40\na.mp4;B;1:10,5;80,0\n"
    result = evaluate(typed, "--json").json
    assert result["by_polyp"] == evaluate(TABLE, "--json").json["by_polyp"]
    assert "b.mp4" in result["caveats"][0]


def test_bad_rows_are_named_all_at_once(evaluate):
    result = evaluate("source,start_s,end_s\nc.mp4,1,2\nb,9,3\nb,1:10:00,1:20:00\n,1,2\nb,soon,4\n", "--json")
    causes = ["not among", "between 0 and end_s", "only 60 s", "several videos", "not a number"]
    assert result.exit_code == 2
    for line, (problem, cause) in enumerate(zip(result.json["skipped"], causes, strict=True), 2):
        assert f"line {line}" in problem["reason"] and cause in problem["reason"]


def test_a_finding_that_never_ends_finds_one_polyp_and_has_no_specificity():
    result = summarize_videos([Video("a", 60, [[Span(0, 60)]], {"B": [Span(30, 40)], "A": [Span(10, 20)]})])
    assert (result["sensitivity"], result["false_alarms"], result["frame_specificity"]) == (0.5, 0, 0)
    assert [(row["found"], row["merged"]) for row in result["by_polyp"]] == [(False, True), (True, False)]


def test_a_second_polyp_is_timed_by_its_own_finding():
    video = Video("a", 60, [[Span(11, 40)], [Span(34, 38)]], {"A": [Span(10, 20)], "B": [Span(30, 40)]})
    assert [video.time_to_detection(polyp) for polyp in "AB"] == [1, 4]


SPANS = st.lists(st.builds(lambda s, n: [Span(s, s + n)], st.integers(0, 12), st.integers(1, 8)), max_size=4)


@given(SPANS, SPANS)
def test_as_many_polyps_are_found_as_can_have_a_finding_of_their_own(findings, polyps):
    video = Video("a", 20, findings, {str(number): spans for number, spans in enumerate(polyps)})
    most = max(
        sum(bool(own) and own[0].is_shown_during(polyp[0]) for polyp, own in zip(polyps, order, strict=False))
        for order in permutations(findings + [[]] * (4 - len(findings)))
    )
    assert sum(video.time_to_detection(polyp) is not None for polyp in video.polyps) == most


def test_from_a_video_through_segment(tmp_path):
    random = np.random.default_rng(0)
    with VideoWriter(tmp_path / "exam.mp4") as writer:
        for index in range(40):
            picture = painted(squares((40, 40, 40 * (index >= 20)), size=128), POLYP)
            writer.write(picture + random.integers(15, size=(128, 128, 1), dtype=np.uint8), index / 20)
    mucosa.segment(tmp_path / "exam.mp4", tmp_path / "found", model=colour_model(tmp_path / "model"))
    (tmp_path / "polyps.csv").write_text("start_s,end_s\n1,2\n")
    result = mucosa.evaluate(tmp_path / "polyps.csv", predictions=tmp_path / "found").metrics
    assert (result["sensitivity"], result["false_alarms"]) == (1, 0)
    assert 0 <= result["median_time_to_detection_s"] < 0.5
    assert result["frame_sensitivity"] == pytest.approx(1 - result["median_time_to_detection_s"])
    assert result["frame_specificity"] == 1
