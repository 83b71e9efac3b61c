import csv
import re
import shlex
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
from lesion_clips import monitor
from tiny_models import colour_model

from mucosa.media.video.writer import VideoWriter
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.reports import refresh
from mucosa.polyps.review.edits import Edits, EditsFile, FindingEdit, write_edits

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "audit.md").read_text(encoding="utf-8")


def write_procedure(path, has_polyp):
    """A quarter of an hour in a few frames: ten in the first second, then ever fewer."""
    with VideoWriter(path) as writer:
        for time_s in [*np.arange(0, 1, 0.1), *np.geomspace(1, 1000, 30)]:
            writer.write(monitor((200, 120, 30)) if has_polyp and time_s < 1 else monitor(), float(time_s))


def rows(name):
    return list(csv.DictReader(Path("audit", name).read_text(encoding="utf-8-sig").splitlines()))


def test_a_folder_of_recordings_becomes_a_comparison_of_two_endoscopists(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = colour_model(tmp_path / "model")
    for number in range(1, 5):
        write_procedure(tmp_path / f"recordings/case{number}.mp4", has_polyp=number < 4)
    Path("cases.csv").write_text(dedent(re.search(r"```csv\n(.*?) *```", PAGE, re.DOTALL)[1]))
    analyse, review, add = (shlex.split(line) for line in re.findall(r"^ *mucosa (.*)$", PAGE, re.MULTILINE))

    assert cli(*analyse, "--model", model).exit_code == 0
    assert [row["findings"] for row in rows("procedures.csv")] == ["1", "1", "1", "0"]
    assert not [row for row in rows("groups.csv") if "detect" in row["measure"]]

    assert review == ["review", "audit"]
    for stem, verdict in {"case1": "accepted", "case2": "accepted", "case3": "not_polyp"}.items():
        write_edits(Path("audit"), stem, EditsFile(edits=Edits(findings={1: FindingEdit(verdict=verdict)})))
    refresh(read_result("audit"))
    means = {(row["measure"], row["group"]): float(row["mean"]) for row in rows("groups.csv")}
    assert [means["polyp_detected", group] for group in "AB"] == [1, 0]
    assert [means["withdrawal_s", group] for group in "AB"] == pytest.approx([530, 317.5])
    assert "Polyp detection rate" in Path("audit/report.html").read_text(encoding="utf-8")

    write_procedure(tmp_path / "march/case5.mp4", has_polyp=False)
    Path("cases.csv").write_text(Path("cases.csv").read_text() + "case5.mp4,p5,B,,,\n")
    assert cli(*add, "--model", model).exit_code == 0
    found = [(row["endoscopist"], row["accepted"]) for row in rows("procedures.csv")]
    assert found == [("A", "1"), ("A", "1"), ("B", "0"), ("B", "0"), ("B", "0")]
    assert {row["group"] for row in rows("groups.csv")} == {"A", "B"}
