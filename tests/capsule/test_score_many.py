import csv
import json
import shutil

import pytest
from capsule_frames import frame, write_study

import mucosa
from mucosa.capsule.bounds import Bounds
from mucosa.capsule.corrections import Corrections, FrameEdit, write_corrections
from mucosa.capsule.plan import plan_studies
from mucosa.capsule.reports import refresh


@pytest.fixture
def studies(tmp_path):
    frames = [frame(floats=0.8), frame(), frame(), frame(0.4)]
    return [write_study(tmp_path / "archive" / name, frames) for name in ("007", "=b & c", "p10")]


def table(folder):
    rows = csv.DictReader((folder / "studies.csv").read_text(encoding="utf-8").splitlines())
    return {row["study"]: row for row in rows}


def test_many_studies_give_one_table_within_their_own_bounds(cli, studies, model, tmp_path):
    (tmp_path / "bounds.csv").write_text(
        "Study;From;To\n7;1,0;2\n'=b & c;;\narchive\\P10;3.png;\nother;1;2\n"
    )
    out = tmp_path / "out"
    result = cli(
        "score", *studies, "-o", out, "--model", model, "--bounds", tmp_path / "bounds.csv", "--json"
    )
    assert result.exit_code == 0
    rows = table(out)
    assert list(rows) == ["007", "'=b & c", "p10"]
    assert [float(row["score"]) for row in rows.values()] == pytest.approx([1, 0.7, 0.8], abs=0.02)
    assert [row["scope"] for row in rows.values()] == ["small bowel", "whole recording", "small bowel"]
    assert [study["frames"] for study in result.json["studies"]] == [2, 4, 2]
    assert 'href="studies/%3Db%20%26%20c/report.html"' in (out / "report.html").read_text(encoding="utf-8")
    assert (out / "studies" / "=b & c" / "report.html").is_file()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("other,1,2", "no row for p10"),
        ("p10,1,2\nP10,1,3", "lines 2 and 3"),
        ("p10,1.5,2", "not a whole frame"),
    ],
)
def test_a_faulty_bounds_table_stops_the_run(studies, model, tmp_path, rows, cause):
    (tmp_path / "bounds.csv").write_text(f"study,from,to\n{rows}\n")
    with pytest.raises(mucosa.InputError, match=cause):
        mucosa.score(studies[2], model=model, bounds=tmp_path / "bounds.csv")


def test_a_bad_study_does_not_stop_the_others(cli, studies, model, tmp_path):
    (studies[0] / "2.png").write_bytes(b"")
    result = cli("score", studies[0], tmp_path / "gone", "-o", tmp_path / "out", "--model", model, "--json")
    assert result.exit_code == 1
    assert [problem["source"] for problem in result.json["skipped"]] == ["gone", "007/2.png"]
    assert table(tmp_path / "out")["gone"]["error"] == "no such file or folder"
    assert cli("score", tmp_path / "gone", tmp_path / "lost", "--model", model).exit_code == 2


def test_a_rerun_scores_only_what_is_new_or_changed(studies, model, tmp_path):
    archive, out = tmp_path / "archive", tmp_path / "archive" / "out"

    def scored(stop_at=None, **options):
        names = set()

        def note(task, done, total):
            names.update(study.name for study in studies if f" {study.name} (" in task)
            if stop_at in names:
                raise KeyboardInterrupt

        assert not mucosa.score(archive, out, model=model, each=True, progress=note, **options).skipped
        return names

    with pytest.raises(KeyboardInterrupt):
        scored(stop_at="p10")
    assert not (out / "studies.csv").exists()
    assert scored() == {"p10"}
    (studies[0] / "1.png").unlink()
    shutil.rmtree(studies[1])
    assert scored(replace=True) == {"007"}
    assert sorted(path.name for path in (out / "studies").iterdir()) == list(table(out)) == ["007", "p10"]


def test_one_study_replaces_a_table_but_not_what_the_user_scored_apart(studies, model, tmp_path):
    out = tmp_path / "out"
    mucosa.score(studies[0], out / "studies" / "mine", model=model)
    mucosa.score(studies, out, model=model)
    mucosa.score(studies[0], out, model=model, replace=True)
    assert sorted(path.name for path in out.glob("[!.]*")) == [
        "frames.csv",
        "private",
        "report.html",
        "result",
        "studies",
        "study.json",
    ]
    assert [path.name for path in (out / "studies").iterdir()] == ["mine"]


def test_studies_never_share_a_name(tmp_path):
    paths = [tmp_path / name for name in ("a/frames", "b/Frames", "c.mp4", "c.avi", "c", "a/frames")]
    names = [study.name for study in plan_studies(paths, each=False, bounds=Bounds(), table=None)]
    assert names[:3] == ["a_frames", "b_Frames", "c"]
    assert len(set(names)) == len(names) == 5


def test_workers_give_the_same_scores(studies, model, tmp_path):
    pytest.importorskip("distributed")
    from loopback_cluster import loopback_cluster

    with loopback_cluster(tmp_path, workers=1) as (address, _):
        mucosa.score(studies, tmp_path / "remote", model=model, scheduler=address)
        single = mucosa.score(studies[0], model=model, scheduler=address)
    local = mucosa.score(studies, tmp_path / "local", model=model)
    assert table(tmp_path / "remote") == table(tmp_path / "local")
    assert single.score == local.studies[0]["score"]


def paint(folder):
    edit = FrameEdit(painted=[0, 1])
    write_corrections(folder, Corrections(frames={0: edit}, shares={0: {"clean": 1.0, "non_clean": 0.0}}))
    refresh(folder)
    return json.loads((folder / "study.json").read_text())["score"]


def test_other_studies_go_only_when_asked(cli, studies, model, tmp_path):
    out = tmp_path / "out"
    mucosa.score(studies[0], out, model=model)
    painted = paint(out)
    assert mucosa.score(studies[0], out, model=model).score == painted
    refused = cli("score", studies[2], "-o", out, "--model", model)
    assert (refused.exit_code, "007" in refused.stderr, "--add" in refused.stderr) == (2, True, True)
    assert cli("score", studies[2], "-o", out, "--model", model, "--add").exit_code == 0
    assert float(table(out)["007"]["score"]) == pytest.approx(painted)
    namesake = write_study(tmp_path / "later" / "p10", [frame()])
    mucosa.score(namesake, out, model=model, add=True)
    assert list(table(out)) == ["007", "p10", "later_p10"]
    assert (out / "studies/007/review/frames.json").is_file()
    mucosa.score(studies[1:], out, model=model, replace=True)
    assert sorted(path.name for path in (out / "studies").iterdir()) == ["=b & c", "p10"]


@pytest.mark.parametrize("work", ["review", "studies.csv", "studies/007/frames.csv"])
def test_a_review_or_an_edited_table_stops_a_rerun_that_would_drop_it(studies, model, tmp_path, work):
    out = tmp_path / "out"
    mucosa.score(studies, out, model=model)
    paint(out / "studies/007") if work == "review" else (out / work).write_text("mine")
    with pytest.raises(mucosa.InputError, match="--replace"):
        mucosa.score(studies, out, model=model, start=1, progress=lambda *_: pytest.fail("work began"))
    mucosa.score(studies, out, model=model, start=1, replace=True)
    assert [row["frames"] for row in table(out).values()] == ["3"] * 3
    assert not (out / "studies/007/review").exists()


def test_an_interrupted_rerun_leaves_the_earlier_table_with_its_own_studies(studies, model, tmp_path):
    def stop_at_the_last(task, done, total):
        if "p10" in task:
            raise KeyboardInterrupt

    out = tmp_path / "out"
    mucosa.score(studies, out, model=model)
    before = {path: path.read_bytes() for path in out.rglob("*.*") if path.is_file()}
    with pytest.raises(KeyboardInterrupt):
        mucosa.score(studies, out, model=model, start=1, progress=stop_at_the_last)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ("A/p1/1.png A/p2/1.png B/p3/1.png B/p4/1.png", "p1 p2 p3 p4"),
        ("A/1.mp4 A/2.mp4 A/logo.png B/1.mp4 B/2.mp4", "A_1 A_2 B_1 B_2"),
        ("site/A/p1/frames/1.png site/A/p2/frames/1.png", "p1 p2"),
        ("p1/frames/1.png p1/letters/a.pdf p2/video.mp4", "p1 p2"),
        ("p1/1.png p1/2.png p1/picked/1.png p2/part1.mp4 p2/part2.mp4", "p1 p2"),
        ("listed/first.mp4 listed/second.mp4", "listed"),
    ],
)
def test_each_takes_the_patients_of_an_arm_one_by_one(tmp_path, files, names):
    for path in (tmp_path / "trial" / name for name in files.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (bounds := tmp_path / "bounds.csv").write_text("study,from,to\nlisted,,\n")
    studies = plan_studies(
        tmp_path / "trial", each=True, bounds=Bounds(), table=bounds if names == "listed" else None
    )
    assert [study.name for study in studies] == names.split()
