import numpy as np
import pytest
from scored_datasets import painted, squares
from tiny_models import colour_model

import mucosa
from mucosa.core.files import write_json
from mucosa.core.labels import POLYP
from mucosa.evaluation.videos.detection import Span, Video, summarize_videos
from mucosa.media.video.writer import VideoWriter

TABLE = (
    "source,polyp,start_s,end_s\nday 1/a.mp4,A,10,20\nday 1/a.mp4,A,30,40\nday 1/a.mp4,B,70.5,80\nb.mp4,,,\n"
)


@pytest.fixture
def evaluate(cli, tmp_path):
    videos = [{"source": "day 1/a.mp4", "duration_s": 120}, {"source": "b.mp4", "duration_s": 60}]
    write_json(tmp_path / "found" / "summary.json", {"videos": videos})
    findings = "source,start_s,raised_s,end_s\nday 1/a.mp4,30,32,45\nday 1/a.mp4,100,100,101\nb.mp4,5,5,6\n"
    (tmp_path / "found" / "findings.csv").write_text(findings)

    def run(table, *options):
        (tmp_path / "polyps.csv").write_text(table)
        return cli("evaluate", tmp_path / "polyps.csv", "--predictions", tmp_path / "found", *options)

    return run


def test_sensitivity_delay_and_false_alarms(evaluate, tmp_path):
    result = evaluate(TABLE, "--json", "-o", tmp_path / "out").json
    assert (result["polyps"], result["sensitivity"], result["false_alarms"]) == (2, 0.5, 2)
    assert result["median_time_to_detection_s"] == 10 + 2
    assert result["false_alarms_per_minute"] == pytest.approx(2 / 3)
    assert result["polyp_free_time_marked"] == pytest.approx(7 / (180 - 29.5))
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


def test_a_finding_that_never_ends_shows_in_the_time_marked():
    result = summarize_videos([Video("a", 60, [Span(0, 60)], {"A": [Span(10, 20)]})])
    assert (result["sensitivity"], result["false_alarms"], result["polyp_free_time_marked"]) == (1, 0, 1)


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
