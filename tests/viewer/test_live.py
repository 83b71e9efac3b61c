"""The live path, against a real RTSP stream on loopback and against files."""

import errno
import json
import math
import time
from contextlib import closing
from itertools import islice
from threading import Barrier, Event

import cv2
import numpy as np
import pytest
from lesion_clips import BORDER, monitor, write_clip
from live_client import await_frames, end, findings, next_frame, status, succeeds, watching
from rtsp_camera import PASSWORD, USER
from udp_sender import free_udp_address, sending
from viewer_app import PATIENCE_S, until

from mucosa.core.frame import Frame
from mucosa.core.tables.table import read_table
from mucosa.media.live.sources import live_source
from mucosa.media.sources import read_frames
from mucosa.media.stills import read_image
from mucosa.media.video.yuv import YuvFrame
from mucosa.media.view.monitor import find_view
from mucosa.polyps.results.reader import read_result
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.live import recorder
from mucosa.viewer.live.live_view import confidence_at
from mucosa.viewer.live.load import Load
from mucosa.viewer.live.picture import live_picture
from mucosa.viewer.live.screen import Screen


def test_a_stream_is_shown_cropped_with_outlines_and_a_slow_page_gets_the_newest_frame(start, camera):
    with start(camera.url) as client, watching(client) as socket:
        until(lambda: findings(client))
        first, _ = next_frame(socket)
        elapsed = status(client)["examination"]["elapsed_s"]
        until(lambda: status(client)["examination"]["elapsed_s"] > elapsed + 1)
        socket.send("next")
        header, picture = next_frame(socket)
        assert header["index"] > first["index"] + 5
        while not header["outlines"]:
            socket.send("next")
            header, picture = next_frame(socket)
        heights = []
        while 120 not in heights:
            assert len(heights) < 10
            socket.send("500x120")
            heights.append(len(next_frame(socket)[1]))
    assert picture.shape[:2] == (header["height"], header["width"])
    assert header["width"] == pytest.approx(240, abs=8)
    assert np.mean(header["outlines"][0]["points"], axis=0) == pytest.approx((185 - BORDER, 120), abs=25)


def test_a_stall_and_a_loss_are_told_and_saved_and_the_examination_goes_on_after_them(start, camera):
    with start(camera.url) as client:
        until(lambda: findings(client))
        name = status(client)["examination"]["id"]
        camera.is_stalled = True
        until(lambda: status(client)["state"] != "live")
        camera.is_stalled, camera.is_plugged = False, False
        until(lambda: status(client)["state"] == "lost")
        until(lambda: client.post("/api/live/snapshots").status_code == 409)
        assert not any(finding["in_view"] for finding in findings(client))
        time.sleep(outage_s := 1)
        camera.is_plugged = True
        assert await_frames(client, 3)["examination"] == name
        camera.is_plugged = False
        until(lambda: client.post("/api/live/snapshots").status_code == 409 and not time.sleep(0.5))
        folder = end(client)
    summary = read_result(folder / "result")
    [video] = summary.videos
    # From the journal: a video's writer and reader both force times to rise.
    times = np.array([row.time_s for row in summary.rows(video)])
    longest = np.diff(times).argmax()
    gap = times[longest], times[longest + 1]
    assert gap[1] - gap[0] >= outage_s
    lost = [stretch for stretch in video.timeline.stretches() if stretch.scene == "lost"]
    assert any(each.start_s <= gap[0] and gap[1] <= each.end_s for each in lost)
    assert lost[-1].end_s == video.duration_s >= times[-1] + 0.5
    [row] = read_table(folder / "result/procedures.csv").rows
    assert float(row.cells["lost_s"]) >= outage_s + 0.5
    assert float(row.cells["inside_s"]) + float(row.cells["lost_s"]) <= video.duration_s + 1e-3
    assert "no signal" in (folder / "result/report.html").read_text(encoding="utf-8").lower()
    recorded = [frame.time_s for frame in read_frames(folder / "private/examination.mp4")]
    assert np.abs(np.subtract.outer(recorded, times)).min(axis=1).max() < 1e-4


def await_timely_frame(arriving, since):
    assert any(since < at and time.perf_counter() - at < 0.5 for _, at in islice(arriving, 100)), (
        "every frame counts as late"
    )


def test_frames_are_on_time_after_a_sender_has_paused(camera, never_reconnecting):
    with closing(live_source(camera.url).capture(Event())) as arriving:
        list(islice(arriving, 10))
        camera.paused_s, resumes_at = 1.5, time.perf_counter() + 1.5
        await_timely_frame(arriving, resumes_at)


def test_frames_are_on_time_after_a_udp_sender_has_been_restarted(never_reconnecting):
    address = free_udp_address()
    with closing(live_source(address).capture(Event())) as arriving:
        with sending(address):
            list(islice(arriving, 10))
        with sending(address, after_s=2):
            await_timely_frame(arriving, time.perf_counter() + 2)


def test_a_picture_that_stands_still_is_not_live_and_is_no_time_with_a_clear_view(
    start, camera, frozen_picture
):
    camera.frames = frozen_picture
    with start(camera.url) as client:
        until(lambda: status(client)["state"] == "still")
        await_frames(client, 3)
        [video] = read_result(end(client) / "result").videos
    last = video.timeline.stretches()[-1]
    assert last.scene == "lost" and last.end_s - last.start_s >= 1


def test_ending_saves_the_usual_outputs_without_the_password_or_the_border(start, camera):
    with start(camera.url) as client:
        until(lambda: findings(client))
        assert client.get("/api/live/findings/1.jpg").content.startswith(b"\xff\xd8")
        assert succeeds(lambda: client.put("/api/live/freeze", json={"frozen": True}))["frozen"]
        snapshots = [client.post("/api/live/snapshots").json() for _ in range(2)]
        assert client.put("/api/live/sensitivity", json={"level": 1}).json()["min_confidence"] == 0.98
        assert client.put("/api/live/sensitivity", json={"level": 10}).status_code == 422
        assert client.post("/api/live/examination").status_code == 409
        review = client.post("/api/live/examination/end").json()
        assert client.post("/api/live/examination/end").status_code == 409
        assert client.post("/api/live/examination").json()["examination"]["id"] != review["id"]
        said = client.get("/api/live").content + client.get("/api/reviews").content
    folder = client.served.output / review["id"]
    assert (review["state"], review["name"]) == ("done", f"rtsp://127.0.0.1:{camera.port}")
    assert snapshots[0]["time_s"] == snapshots[1]["time_s"]
    assert not read_image(folder / snapshots[1]["files"][0])[:, : BORDER - 8].any()
    assert len(read_table(folder / "result/findings.csv").rows) == review["findings"] >= 1
    assert (folder / "result/report.html").is_file() and (folder / "result/regions.csv").is_file()
    said += b"".join(path.read_bytes() for path in client.served.output.rglob("*") if path.is_file())
    assert PASSWORD.encode() not in said and USER.encode() not in said


def test_a_wrong_password_is_named_but_not_repeated(start, camera):
    with start(camera.url.replace(PASSWORD, "wrong-word")) as client:
        reason = until(lambda: status(client)["reason"])
    assert "refuses the user name or password" in reason and "wrong-word" not in reason
    assert not client.served.saved and not client.served.skipped
    assert not client.served.output.exists()


def test_a_stalled_disk_does_not_stall_the_picture(start, camera, monkeypatch):
    disk, real = Event(), recorder.recording
    monkeypatch.setattr(recorder, "recording", lambda *arguments: disk.wait(PATIENCE_S) and real(*arguments))
    with start(camera.url) as client:
        await_frames(client, 25)
        disk.set()
        end(client)


def test_a_full_disk_is_told_at_once_and_the_picture_goes_on(start, camera, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(recorder, "recording", full)
    with start(camera.url) as client:
        assert "No space" in until(lambda: status(client)["examination"]["problem"])
        until(lambda: status(client)["state"] == "live")
    assert not client.served.saved and "No space" in client.served.skipped[0].reason


def test_a_nearly_full_disk_ends_the_video_and_keeps_the_findings(start, camera, monkeypatch):
    monkeypatch.setattr(recorder, "has_room", lambda folder: False)
    with start(camera.url) as client:
        until(lambda: findings(client))
        assert "nearly full" in until(lambda: status(client)["examination"]["warning"])
    result = client.served.saved[0] / "result"
    assert len(list(read_frames(result / "examination.overlay.mp4"))) == 1
    assert read_table(result / "findings.csv").rows
    assert (
        "the video ends at 0:00" in json.loads((result / "summary.json").read_text())["skipped"][0]["reason"]
    )


def test_the_picture_is_encoded_while_the_model_runs(start, camera, monkeypatch):
    both_at_work = Barrier(2, timeout=PATIENCE_S)

    def meeting(work):
        return lambda *arguments: (both_at_work.wait(), work(*arguments))[1]

    monkeypatch.setattr(Screen, "prepare", meeting(Screen.prepare))
    monkeypatch.setattr(Segmenter, "segment", meeting(Segmenter.segment))
    with start(camera.url) as client, watching(client) as socket:
        assert next_frame(socket)[1].any()


def test_a_picture_scaled_in_its_planes_matches_one_scaled_in_rgb(tmp_path):
    frame, view = next(read_frames(write_clip(tmp_path / "clip.mp4", 1, [0]))), find_view(monitor())
    assert isinstance(frame, YuvFrame)
    for room in (None, (200, 201), (90, 90)):
        planar, plain = (
            cv2.imdecode(np.frombuffer(live_picture(each, view, [room]).jpeg, np.uint8), 1)
            for each in (frame, Frame(frame.rgb))
        )
        assert cv2.absdiff(planar, plain).mean() < 2


def test_the_recording_gives_way_to_a_late_picture_but_keeps_each_pictured_frame(start, camera, monkeypatch):
    monkeypatch.setattr(Load, "least_step_s", math.inf)
    with start(camera.url) as client:
        until(lambda: findings(client))
        await_frames(client, 5)
        snapshot = succeeds(lambda: client.post("/api/live/snapshots"))
    result = client.served.saved[0] / "result"
    [video] = read_result(result).videos
    times = [frame.time_s for frame in read_frames(result / "examination.overlay.mp4")]
    assert len(times) < video.frames
    for time_s in (snapshot["time_s"], *(finding.best_s for finding in video.findings)):
        assert pytest.approx(time_s, abs=1e-4) in times
    assert len(read_table(result / "regions.csv").rows) > len(times)


def test_a_file_waits_for_a_page_plays_at_its_own_speed_and_is_saved_at_its_end(start, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", 15, range(15), fps=10)
    with start(clip) as client:
        assert status(client)["examination"] is None
        began = time.monotonic()
        with watching(client):
            until(lambda: [r for r in client.get("/api/reviews").json()["reviews"] if r["state"] == "done"])
        assert time.monotonic() - began >= 1.4
        assert status(client)["state"] == "ended"
        client.post("/api/live/examination").raise_for_status()
        until(lambda: status(client)["examination"]["elapsed_s"])
    assert len(client.served.saved) == 2
    [video] = json.loads((client.served.saved[0] / "result/summary.json").read_text())["videos"]
    assert video["source"] == "clip.mp4" and video["duration_s"] >= 1.4


def test_sensitivity_is_the_models_own_in_the_middle_and_rises_with_the_level():
    confidences = [confidence_at(level, 0.6) for level in range(1, 10)]
    assert confidences[4] == 0.6 and confidences[-1] == 0
    assert confidences == sorted(set(confidences), reverse=True)
