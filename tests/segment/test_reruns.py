"""A second run into the same folder: what it does not do again, and what it never drops unasked."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from lesion_clips import monitor, write_clip
from PIL import Image
from tiny_models import colour_model

import mucosa
from mucosa.polyps.results import video as video_module
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.reports import refresh
from mucosa.polyps.review.edits import Edits, EditsFile, FindingEdit, write_edits


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return mucosa.load(colour_model(tmp_path_factory.mktemp("model")))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for name, frames in {"a": 8, "b": 9, "c": 10}.items():
        write_clip(folder / f"{name}.mp4", frames, lesion_in=range(8) if name != "c" else ())
    return folder


@pytest.fixture
def archive(clips, tmp_path):
    return shutil.copytree(clips, tmp_path / "archive")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(model, out):
    """Segment, and return how many frames that took. `stop_at` is a Ctrl-C at that frame."""

    def run(inputs, stop_at=None, **options):
        counts = []

        def progress(task, done, total):
            counts.append(done)
            if done == stop_at:
                raise KeyboardInterrupt

        mucosa.segment(inputs, out, model=model, progress=progress, **options)
        return len(counts) - 1

    return run


def column(path, name):
    return [row[name] for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())]


def sources(out):
    return column(out / "procedures.csv", "source")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".mucosa-staging" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def accept(out, stem):
    write_edits(out, stem, EditsFile(edits=Edits(findings={1: FindingEdit(verdict="accepted")})))
    refresh(read_result(out))


def test_a_grown_folder_costs_only_what_is_new_and_gives_the_same(run, archive, out, tmp_path):
    Image.fromarray(monitor((200, 120, 40))).save(archive / "still.png")
    (archive / "b.mp4").rename(tmp_path / "b.mp4")
    assert run(archive) == 8 + 10 + 1
    (tmp_path / "b.mp4").rename(archive / "b.mp4")
    assert run(archive) == 9
    grown = contents(out)
    shutil.rmtree(out)
    run(archive)
    assert contents(out) == grown


def test_a_copied_archive_is_known_again_and_a_changed_or_incomplete_result_is_redone(run, archive, out):
    run(archive)
    copy = shutil.copytree(archive, archive.with_name("copy"), copy_function=shutil.copyfile)
    assert run(copy) == 0
    write_clip(copy / "a.mp4", 5)
    (out / "c.overlay.mp4").unlink()
    assert run(copy) == 5 + 10
    assert column(out / "findings.csv", "source") == ["b.mp4"]
    assert not (out / "findings/images/a").exists()


def test_videos_that_were_finished_before_an_interruption_are_kept(run, archive, out):
    with pytest.raises(KeyboardInterrupt):
        run(archive, stop_at=20)
    assert not (out / "summary.json").exists()
    with pytest.raises(mucosa.InputError, match=r"a\.mp4, b\.mp4.*--add"):
        run(archive / "c.mp4")
    assert run(archive) == 10
    assert sources(out) == ["a.mp4", "b.mp4", "c.mp4"]


@pytest.mark.parametrize("stop_at", [15, 75, 100])
def test_a_video_resumes_where_it_stopped(run, model, out, tmp_path, monkeypatch, stop_at):
    """In a finding, in the lull after it, and in a second one."""
    monkeypatch.setattr(video_module, "SAVE_EVERY_S", 0)
    clip = write_clip(tmp_path / "long.mp4", 110, lesion_in=[*range(3, 22), *range(90, 110)])
    with pytest.raises(KeyboardInterrupt):
        run(clip, stop_at)
    assert run(clip) == 1 + 110 - stop_at
    resumed, whole = read_result(out), mucosa.segment(clip, tmp_path / "whole", model=model, overlay=False)
    spans = [[(f.start_frame, f.end_frame) for f in each.findings] for each in (resumed, whole)]
    assert spans[0] == spans[1]
    assert (out / "regions.csv").read_text() == (whole.folder / "regions.csv").read_text()
    assert all((out / finding.image).is_file() for finding in resumed.findings)
    times = [frame.time_s for frame in mucosa.read_frames(out / "long.overlay.mp4")]
    assert times == pytest.approx([frame / 25 for frame in range(110)], abs=1e-3)
    assert not (out / "result/parts").exists()


def test_other_sources_results_go_only_when_asked(cli, run, model, archive, out):
    run([archive / "a.mp4", archive / "b.mp4"])
    before = contents(out)
    refused = cli("segment", archive / "c.mp4", "-o", out, "--model", model.folder)
    assert refused.exit_code == 2
    assert all(word in refused.stderr for word in ("a.mp4", "--add", "--replace"))
    assert contents(out) == before
    assert run(archive / "c.mp4", add=True) == 10
    assert sources(out) == ["a.mp4", "b.mp4", "c.mp4"]
    assert run(archive / "b.mp4", replace=True) == 0
    assert sources(out) == ["b.mp4"]
    assert not [name for name in contents(out) if Path(name).stem in ("a", "c", "a.overlay")]


def test_another_days_file_of_the_same_name_is_another_recording(run, archive, out, tmp_path):
    run(archive / "a.mp4")
    other = write_clip(tmp_path / "tuesday/a.mp4", 6)
    with pytest.raises(mucosa.InputError, match="--add"):
        run(other)
    assert [run(other, add=True), run(other, add=True)] == [6, 0]
    assert sources(out) == ["a.mp4", "tuesday/a.mp4"]
    write_clip(other, 7)
    with pytest.raises(mucosa.InputError, match="have changed"):
        run(other, add=True)


def test_one_folder_never_mixes_settings(run, archive, out):
    run(archive / "a.mp4")
    with pytest.raises(mucosa.InputError, match="never mixes"):
        run(archive / "b.mp4", add=True, min_confidence=0.9)
    with pytest.raises(KeyboardInterrupt):
        run(archive, stop_at=12, min_confidence=0.8)
    with pytest.raises(KeyboardInterrupt):
        run(archive, stop_at=12, min_confidence=0.8)
    with pytest.raises(mucosa.InputError, match=r"interrupted run.*b\.mp4"):
        run(archive)
    assert run(archive, min_confidence=0.9, replace=True) == 27
    assert json.loads((out / "summary.json").read_text())["min_confidence"] == 0.9


def test_decisions_outlast_a_grown_folder_and_go_only_when_asked(run, archive, out):
    run(archive / "a.mp4")
    accept(out, "a")
    run(archive)
    assert column(out / "procedures.csv", "accepted") == ["1", "0", "0"]
    with pytest.raises(mucosa.InputError, match=r"decisions on a\.mp4.*min confidence"):
        run(archive, min_confidence=0.9)
    run(archive, min_confidence=0.9, replace=True)
    assert "accepted" not in (out / "procedures.csv").read_text()
    assert not (out / "review").exists()


def test_a_damaged_result_is_replaced_only_when_asked_and_its_decisions_go_with_it(run, archive, out):
    run(archive / "a.mp4")
    accept(out, "a")
    (out / "result/records/a.json").write_text("{")
    with pytest.raises(mucosa.InputError, match=r"a\.json.*--replace"):
        run(archive / "a.mp4")
    assert run(archive / "a.mp4", replace=True) == 8
    assert not (out / "review").exists()


def test_a_decision_made_during_the_run_stops_it_and_its_work_is_kept(run, model, archive, out):
    run(archive)
    edits = EditsFile(edits=Edits(nothing_found="confirmed"))
    with pytest.raises(mucosa.InputError, match="decisions"):
        mucosa.segment(
            archive, out, model=model, overlay=False, progress=lambda *_: write_edits(out, "c", edits)
        )
    assert run(archive, overlay=False, replace=True) == 0


def test_an_edited_table_stops_the_run_before_any_work(run, archive, out):
    run(archive / "a.mp4")
    (out / "procedures.csv").write_text("mine")
    with pytest.raises(mucosa.InputError, match=r"procedures\.csv: was edited"):
        run(archive, stop_at=1, add=True)
    assert [problem.source for problem in refresh(read_result(out))] == [str(out / "procedures.csv")]
    assert (out / "procedures.csv").read_text() == "mine"
    run(archive, replace=True)
    assert len(sources(out)) == 3


def test_a_source_that_has_gone_bad_does_not_cost_its_result(run, archive, out):
    run(archive)
    (archive / "a.mp4").write_text("overwritten")
    with pytest.raises(mucosa.InputError, match=r"a\.mp4, which failed"):
        run(archive)
    assert len(sources(out)) == 3


@pytest.mark.parametrize("refused", ["summary.json", "b.overlay.mp4", ".mucosa-output.json"])
def test_a_finished_run_survives_a_refused_rename(run, archive, out, monkeypatch, refused):
    def replace(self, target, replace=Path.replace):
        if target == out / refused:
            raise PermissionError(13, "Permission denied", str(self), None, str(target))
        return replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(mucosa.InputError, match="finished result is kept"):
        patch.setattr(Path, "replace", replace)
        run(archive)
    assert run(archive) == 0
    assert len(sources(out)) == 3


def test_a_file_that_appears_meanwhile_costs_no_work(run, model, archive, out):
    def leave_notes(*_):
        (out / "findings").mkdir(exist_ok=True)
        for name in ("findings/notes.txt", "report.html"):
            (out / name).write_text("mine")

    with pytest.raises(mucosa.InputError, match=r"report\.html.*is kept"):
        mucosa.segment(archive, out, model=model, progress=leave_notes)
    (out / "report.html").rename(out / "mine.html")
    assert run(archive) == 0
    assert (out / "findings/notes.txt").read_text() == "mine"


def test_workers_give_the_same_though_one_is_killed_midway(model, archive, out, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    from loopback_cluster import loopback_cluster

    # The first worker to reach this frame dies there, having saved after every frame.
    (tmp_path / "dying.py").write_text(f"""
import os
from mucosa.polyps.results import video
video.SAVE_EVERY_S = 0
def dying_add(self, tracked, add=video.VideoRecorder.add):
    add(self, tracked)
    with open({str(tmp_path / "seen")!r}, "a") as seen:
        print(self.video.source, file=seen)
    if (self.video.source, self.video.frames) == ("c.mp4", 5):
        os._exit(9)
if video.VideoRecorder.add.__name__ == "add":  # Dask loads this file twice.
    video.VideoRecorder.add = dying_add
""")
    Image.fromarray(monitor((200, 120, 40))).save(archive / "still.png")
    monkeypatch.setenv("DASK_DISTRIBUTED__WORKER__PRELOAD", repr([str(tmp_path / "dying.py")]))
    monkeypatch.chdir(tmp_path)
    with loopback_cluster(tmp_path / "dask") as (address, workers):
        assert not mucosa.segment("archive", "out", model=model, scheduler=address).skipped
        assert {worker.poll() for worker in workers} == {None, 9}
    assert (tmp_path / "seen").read_text().split().count("c.mp4") == 10
    mucosa.segment(archive, tmp_path / "local", model=model)
    for name in ("regions.csv", "findings.csv", "procedures.csv", "summary.json"):
        assert (out / name).read_text() == (tmp_path / "local" / name).read_text()
