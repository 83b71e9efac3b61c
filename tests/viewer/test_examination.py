"""An examination's life: named, ended once, drawn afterwards, and recovered after a kill."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import cv2
import httpx
import numpy as np
import pytest
from lesion_clips import BORDER, monitor
from live_client import await_frames, end, findings, status, succeeds
from rtsp_camera import PASSWORD, encode
from tiny_models import LESION
from viewer_app import PATIENCE_S, until

from mucosa.core.labels import POLYP
from mucosa.core.tables.table import read_table
from mucosa.media.sources import read_frames
from mucosa.media.stills import read_image
from mucosa.media.video.overlay import OverlayWriter
from mucosa.media.video.reader import estimate_frames
from mucosa.polyps.results.reader import read_result
from mucosa.runtime.session import Session

OVERLAY, RECORDING = "result/examination.overlay.mp4", "private/examination.mp4"
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")


def where(rgb, colour, within=45):
    return np.argwhere(np.abs(rgb.astype(int) - colour).max(axis=2) < within)


def shows_name(rgb):
    return rgb[:, : BORDER - 8].max() > 100


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def holding(monkeypatch, owner, method):
    """Calls of the method wait until the block ends. The event says that one is waiting."""
    is_held, is_free, real = Event(), Event(), getattr(owner, method)

    def held(*arguments):
        is_held.set()
        is_free.wait(PATIENCE_S)
        return real(*arguments)

    monkeypatch.setattr(owner, method, held)
    try:
        yield is_held
    finally:
        is_free.set()


def assert_outlined_on_the_polyp(folder):
    frames = [frame.rgb for frame in read_frames(folder / OVERLAY)]
    outlined = [rgb for rgb in frames if len(where(rgb, POLYP.colour(1))) > 50]
    assert outlined and not any(map(shows_name, frames))
    for rgb in outlined:
        assert where(rgb, POLYP.colour(1)).mean(axis=0) == pytest.approx(
            where(rgb, LESION, 20).mean(axis=0), abs=12
        )
    return outlined


def test_only_the_private_recording_holds_the_frames_as_they_came(start, camera):
    with start(camera.url) as client:
        until(lambda: findings(client))
        snapshot = succeeds(lambda: client.post("/api/live/snapshots"))
        assert status(client)["examination"]["snapshots"] == [snapshot]
        assert client.get("/api/live/snapshots/1.jpg").content.startswith(b"\xff\xd8")
        assert client.get("/api/live/snapshots/0.jpg").status_code == 404
        await_frames(client, 8)
        folder = end(client)
    summary = read_result(folder / "result")
    [video] = summary.videos
    assert video.overlay == "examination.overlay.mp4" and summary.path_of(video) == folder / RECORDING
    assert [picture.time_s for picture in video.snapshots] == [snapshot["time_s"]]
    recorded = list(read_frames(folder / RECORDING))
    assert all(shows_name(frame.rgb) and not len(where(frame.rgb, POLYP.colour(1))) for frame in recorded)
    assert [frame.time_s for frame in read_frames(folder / OVERLAY)] == [frame.time_s for frame in recorded]
    assert_outlined_on_the_polyp(folder)
    pictures = [path for path in folder.rglob("*.[jp][pn]g") if read_image(path).shape == (240, 320, 3)]
    assert len(pictures) >= 3 and not any(shows_name(read_image(path)) for path in pictures)


def test_outlines_stay_on_the_polyp_when_the_source_changes_its_size(start, camera):
    pictures = (monitor((170 + 3 * abs(index - 10), 120, 30)) for index in range(20))
    smaller = encode((cv2.resize(rgb, (240, 180))[:144] for rgb in pictures), camera.fps)
    camera.frames = encode((monitor() for _ in range(2)), camera.fps)
    with start(camera.url) as client:
        await_frames(client, 1)
        camera.frames, camera.is_plugged = smaller, False
        until(lambda: status(client)["state"] == "lost")
        camera.is_plugged = True
        until(lambda: findings(client))
        await_frames(client, 8)
        folder = end(client)
    assert assert_outlined_on_the_polyp(folder)[0].shape == (240, 320, 3)


def test_it_is_ended_once_and_nothing_changes_it_afterwards(start, camera, monkeypatch):
    with start(camera.url) as client:
        until(lambda: any(finding["in_view"] for finding in findings(client)))
        with holding(monkeypatch, Session, "segment") as frame_is_under_way, ThreadPoolExecutor(4) as pool:
            frame_is_under_way.wait(PATIENCE_S)
            ending = f"/api/live/examination/end?wait_s={PATIENCE_S}"
            answers = pool.map(client.post, [ending] * 4)
            assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
            ended = status(client)["examination"]
            saved = files_in(client.served.output / ended["id"])
        until(lambda: await_frames(client, 5)["outlines"])
        assert await_frames(client, 1)["examination"] is None
        client.put("/api/live/sensitivity", json={"level": 9})
        assert client.post("/api/live/snapshots").status_code == 409
        assert client.put("/api/live/examination/name", json={"name": "Late"}).status_code == 409
        assert status(client)["examination"] == ended
    assert files_in(client.served.output / ended["id"]) == saved


def test_the_next_one_begins_afresh_while_the_last_ones_video_is_drawn(start, camera, models, monkeypatch):
    with start(camera.url, model=models["model"].with_confidence(0.6)) as client:
        until(lambda: findings(client))
        client.put("/api/live/sensitivity", json={"level": 8})
        succeeds(lambda: client.put("/api/live/freeze", json={"frozen": True}))
        with holding(monkeypatch, OverlayWriter, "add_frame") as is_drawing:
            last = client.post("/api/live/examination/end?wait_s=0").json()
            assert (last["state"], last["drawing"], status(client)["sensitivity"]) == ("done", True, 5)
            is_drawing.wait(PATIENCE_S)
            client.put("/api/live/sensitivity", json={"level": 2})
            begun = client.post("/api/live/examination", json={"name": " =7 <b> "}).json()
            assert (begun["sensitivity"], begun["frozen"]) == (5, None)
            assert begun["examination"]["name"] == "=7 <b>"
            assert until(lambda: findings(client))[0]["number"] == 1
            assert client.post("/api/live/examination/end", params={"id": last["id"]}).status_code == 409
            assert client.put("/api/live/examination/name", json={"name": "x" * 201}).status_code == 422
            client.put("/api/live/examination/name", json={"name": "../Zoë <i>"}).raise_for_status()
    first, second = (read_result(folder / "result") for folder in client.served.saved)
    assert first.min_confidence < second.min_confidence
    assert all((folder / OVERLAY).is_file() for folder in client.served.saved)
    assert second.videos[0].source == "../Zoë <i>" and "Zo" not in str(second.folder)
    assert "Zoë &lt;i&gt;" in (second.folder / "report.html").read_text(encoding="utf-8")


def test_one_that_is_deleted_while_its_video_is_drawn_is_gone_for_good(start, camera, monkeypatch):
    with start(camera.url) as client, ThreadPoolExecutor(1) as pool:
        until(lambda: findings(client))
        with holding(monkeypatch, OverlayWriter, "add_frame") as is_drawing:
            name = client.post("/api/live/examination/end?wait_s=0").json()["id"]
            is_drawing.wait(PATIENCE_S)
            deleting = pool.submit(client.delete, f"/api/reviews/{name}")
        assert deleting.result().is_success and status(client)["examination"] is None
        assert client.get("/api/live/findings/1.jpg").status_code == 404
    assert not (client.served.output / name).exists()


@contextmanager
def command_line(camera, models, output):
    options = ["-o", output, "--model", models["model"].folder, "--port", "0", "--json"]
    command = [sys.executable, "-m", "mucosa", "serve", camera.url, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            announced = process.stdout.readline()
            assert PASSWORD not in announced
            with httpx.Client(
                base_url=json.loads(announced)["url"], timeout=PATIENCE_S, trust_env=False
            ) as client:
                until(lambda: (status(client)["examination"] or {}).get("findings"))
                yield process, client
        finally:
            process.kill()


@needs_signals
def test_ctrl_c_saves_the_running_examination(camera, models, tmp_path):
    with command_line(camera, models, tmp_path / "out") as (process, _):
        process.send_signal(signal.SIGINT)
        rest, errors = process.communicate(timeout=PATIENCE_S)
    [folder] = (tmp_path / "out").glob("*_examination")
    assert read_table(folder / "result/findings.csv").rows and (folder / OVERLAY).is_file()
    assert (process.returncode, rest, errors) == (0, "", f"Saved {folder}\n")


@needs_signals
def test_a_killed_examination_is_recovered_at_the_next_start(start, camera, models, tmp_path):
    with command_line(camera, models, tmp_path / "out") as (process, client):
        client.put("/api/live/examination/name", json={"name": "Case 12"})
        succeeds(lambda: client.post("/api/live/snapshots"))
        until(lambda: await_frames(client, 5) and status(client)["examination"]["elapsed_s"] >= 3)
        before = status(client)["examination"]
        await_frames(client, 5 * camera.fps)  # These are its last seconds, however slow the machine is.
        process.send_signal(signal.SIGKILL)
    folder = tmp_path / "out" / before["id"]
    assert list(read_frames(folder / RECORDING))[-1].time_s > before["elapsed_s"]
    with start(None) as client:
        review = client.get(f"/api/reviews/{before['id']}").json()
        assert (review["state"], review["name"], review["error"]) == ("done", "Case 12", None)
        box = {"at": 2.0, "box": [125, 80, 120, 80]}
        assert client.post(f"/api/reviews/{before['id']}/tracks/0/outline", json=box).json()["is_seen"]
    [video] = read_result(folder / "result").videos
    assert video.duration_s > before["elapsed_s"] and len(video.snapshots) == 1
    assert video.findings and all(read_image(folder / "result" / each.image).any() for each in video.findings)
    assert len(read_table(folder / "result/findings.csv").rows) == review["findings"]
    assert_outlined_on_the_polyp(folder)
    assert estimate_frames(folder / RECORDING) == len(list(read_frames(folder / RECORDING)))
    assert not list(folder.rglob(".partial-*"))
