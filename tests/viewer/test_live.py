"""The live path, against a real RTSP stream on loopback and against files."""

import csv
import errno
import json
import math
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from threading import Barrier

import cv2
import httpx
import numpy as np
import pytest
from lesion_clips import BORDER, monitor, write_clip
from rtsp_camera import PASSWORD, USER
from viewer_app import PATIENCE_S, until
from websockets.sync.client import connect

from mucosa.core.frame import Frame
from mucosa.core.tables.table import read_table
from mucosa.media.sources import read_frames
from mucosa.media.stills import read_image
from mucosa.media.video.yuv import YuvFrame
from mucosa.media.view.monitor import find_view
from mucosa.runtime.segmenter import Segmenter
from mucosa.viewer.live import examination
from mucosa.viewer.live.live_view import confidence_at
from mucosa.viewer.live.picture import live_picture
from mucosa.viewer.live.screen import Screen


def status(client):
    return client.get("/api/live").json()


def findings(client):
    return status(client)["examination"]["findings"]


def succeeds(request):
    """On a slow machine the picture may be stale at the very moment of a request."""
    return until(lambda: (response := request()).is_success and response).json()


@contextmanager
def watching(client):
    with connect(f"ws://{client.base_url.netloc.decode()}/api/live/stream", proxy=None) as socket:
        yield socket


def next_frame(socket):
    while isinstance(message := socket.recv(PATIENCE_S), str):
        pass
    length = 4 + int.from_bytes(message[:4])
    return json.loads(message[4:length]), cv2.imdecode(np.frombuffer(message[length:], np.uint8), 1)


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


def test_a_stall_and_a_loss_are_told_and_the_examination_goes_on_after_them(start, camera):
    with start(camera.url) as client:
        until(lambda: findings(client))
        name = status(client)["examination"]["id"]
        camera.is_stalled = True
        until(lambda: status(client)["state"] != "live")
        camera.is_stalled, camera.is_plugged = False, False
        until(lambda: status(client)["state"] == "lost")
        until(lambda: client.post("/api/live/snapshots").status_code == 409)
        time.sleep(outage_s := 1)
        camera.is_plugged = True
        until(lambda: status(client)["state"] == "live")
        assert status(client)["examination"]["id"] == name
    assert camera.connections >= 2
    # From the table: the video's writer and reader both force times to rise.
    with (client.served.saved[0] / "result/regions.csv").open(encoding="utf-8-sig") as file:
        rows = [(int(row["frame"]), float(row["time_s"])) for row in csv.DictReader(file)]
    frame_steps, time_steps = np.diff(rows, axis=0).T
    assert frame_steps.min() >= 1 and time_steps.min() >= 0 and time_steps.max() >= outage_s


def test_a_picture_that_stands_still_is_not_live(start, camera, frozen_picture):
    camera.frames = frozen_picture
    with start(camera.url) as client:
        until(lambda: status(client)["state"] == "still")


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
    is_stalled, real = [True], examination.recording

    def slow_recording(*arguments):
        until(lambda: not is_stalled)
        return real(*arguments)

    monkeypatch.setattr(examination, "recording", slow_recording)
    with start(camera.url) as client:
        until(lambda: status(client)["examination"]["elapsed_s"] >= 3)
        is_stalled.clear()
        assert client.post("/api/live/examination/end").json()["state"] == "done"


def test_a_full_disk_is_told_at_once_and_the_picture_goes_on(start, camera, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(examination, "recording", full)
    with start(camera.url) as client:
        assert "No space" in until(lambda: status(client)["examination"]["problem"])
        until(lambda: status(client)["state"] == "live")
    assert not client.served.saved and "No space" in client.served.skipped[0].reason


def test_a_nearly_full_disk_ends_the_video_and_keeps_the_findings(start, camera, monkeypatch):
    monkeypatch.setattr(examination, "has_room", lambda folder: False)
    with start(camera.url) as client:
        until(lambda: findings(client))
        assert "nearly full" in status(client)["examination"]["warning"]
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


def test_the_overlay_video_gives_way_to_a_late_picture_but_no_row_does(start, camera, monkeypatch):
    monkeypatch.setattr(Screen, "is_late", True)
    monkeypatch.setattr(examination, "_LONGEST_GAP_S", math.inf)
    with start(camera.url) as client:
        until(lambda: findings(client))
    result = client.served.saved[0] / "result"
    assert len(list(read_frames(result / "examination.overlay.mp4"))) == 1
    assert len(read_table(result / "regions.csv").rows) >= 2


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


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_saves_the_running_examination(camera, models, tmp_path):
    options = ["-o", tmp_path / "out", "--model", models["model"].folder, "--port", "0", "--json"]
    command = [sys.executable, "-m", "mucosa", "serve", camera.url, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            announced = process.stdout.readline()
            url = json.loads(announced)["url"]
            with httpx.Client(base_url=url, timeout=PATIENCE_S, trust_env=False) as client:
                until(lambda: (status(client)["examination"] or {}).get("findings"))
        finally:
            process.send_signal(signal.SIGINT)
        rest, errors = process.communicate(timeout=PATIENCE_S)
    [findings_file] = (tmp_path / "out").glob("*/result/findings.csv")
    assert read_table(findings_file).rows
    assert (process.returncode, rest, errors) == (0, "", f"Saved {findings_file.parents[1]}\n")
    assert url.startswith("http://127.0.0.1:") and PASSWORD not in announced


def test_sensitivity_is_the_models_own_in_the_middle_and_rises_with_the_level():
    confidences = [confidence_at(level, 0.6) for level in range(1, 10)]
    assert confidences[4] == 0.6 and confidences[-1] == 0
    assert confidences == sorted(set(confidences), reverse=True)
