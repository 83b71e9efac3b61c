"""Reviews through the HTTP API."""

import csv
import errno
import io
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from capsule_frames import frame
from file_events import before_each_change
from lesion_clips import BORDER, monitor, write_clip
from PIL import Image
from review_client import contents, decide, edit, finished, imported, masks, png, submit
from viewer_app import until

from mucosa.core.labels import IGNORE
from mucosa.viewer.review import analysis, opened, uploads


def test_decisions_on_a_video_outlive_the_server_and_a_rejection_makes_no_negative(start, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", 50, [*range(8), *range(40, 48)], fps=10)
    with start(None) as client:
        path = submit(client, {"clip.mp4": clip.read_bytes()})
        assert finished(client, path)["findings"] == 2
        assert client.get(f"{path}/annotations.zip").status_code == 409
        decide(client, path, accepted=[0], rejected=[1])
        assert client.put(f"{path}/findings/2/decision", json={"decision": "accepted"}).status_code == 404
    with start(None) as client:
        listed = contents(client, path)
        assert list(masks(client, path, tmp_path / "first")) == ["frame-000001"]
        edit(client, path, holds_polyp={4100: False}).raise_for_status()
        video = client.get(f"{path}/files/{listed['tracks'][0]['video']}", headers={"Range": "bytes=4-7"})
        report = client.get(f"{path}/report.html").text
        dataset = imported(client, path, tmp_path)
    assert [(f["decision"], f["start"]) for f in listed["findings"]] == [("accepted", 0), ("rejected", 4)]
    assert (video.status_code, video.content) == (206, b"ftyp")
    assert "<b>accepted</b>" in report and "<b>rejected</b>" in report
    (rgb, positive), (_, negative) = (sample.read() for sample in dataset.samples)
    assert positive.sum() == pytest.approx(np.pi * 30**2, rel=0.15) and not negative.any()
    assert rgb[:, : BORDER - 16].max() == 0
    assert dataset.samples[0].patient == dataset.samples[1].patient != ""


def test_each_region_of_an_image_is_decided_alone(server, tmp_path):
    three = monitor((130, 60, 30), (200, 120, 24), (270, 180, 18))
    files = {"a/three.png": png(three), "a/none.png": png(monitor()), "missed.png": png(monitor()[::-1])}
    path = submit(server, {**files, "broken.png": b"no", "notes.txt": b"passed over"})
    finished(server, path)
    listed = contents(server, path)
    ids = {(f["source"], f["box"] and f["box"][0] // 80): f["id"] for f in listed["findings"]}
    assert [problem["source"] for problem in listed["skipped"]] == ["broken.png"]
    assert listed["passed_over"] == ["notes.txt"]
    accepted, rejected = (
        [("a/three.png", 1), ("a/none.png", None)],
        [("a/three.png", 2), ("missed.png", None)],
    )
    decide(server, path, accepted=map(ids.get, accepted), rejected=map(ids.get, rejected))
    truth = masks(server, path, tmp_path)
    assert truth.keys() == {"three", "none"} and not truth["none"].any()
    # A rejection that gives no reason may have meant a poor outline.
    assert truth["three"][[60, 120, 180], [130, 200, 270]].tolist() == [1, IGNORE, IGNORE]
    assert "disputed" in server.get(f"{path}/report.html").text.lower()
    assert "1 polyp accepted, “Nothing found” disputed in 1" in contents(server, path)["headline"]
    assert server.put(f"{path}/findings/0/decision", json={"decision": None}).json()["decided"] == 3
    shown = Image.open(io.BytesIO(server.get(f"{path}/tracks/0/frames/2.jpg").content))
    assert shown.width / shown.height == pytest.approx(1, abs=0.05)
    assert server.get(f"{path}/tracks/0/frames/3.jpg").status_code == 404


def test_a_capsule_study_is_scored_and_its_accepted_frames_are_exported(server, tmp_path):
    floats = [0, 0, 0.7, 0.7, 0.7, 0]
    path = submit(server, {f"P7/{n + 8}.png": png(frame(floats=f)) for n, f in enumerate(floats)}, "score")
    finished(server, path)
    listed = contents(server, path)
    [track], [poor] = listed["tracks"], [f for f in listed["findings"] if f["title"] == "Poorly seen"]
    assert (track["name"], track["names"][2], poor["start"], poor["end"]) == ("P7", "10.png", 2, 4)
    assert [shares[2] for shares in track["shares"]] == pytest.approx(floats, abs=0.03)
    assert "0.6" in listed["headline"] and "P7" in server.get(f"{path}/report.html").text
    decide(server, path, rejected=[0], accepted=[poor["id"]])
    dataset = imported(server, path, tmp_path)
    [mask] = [sample.read()[1] for sample in dataset.samples]
    assert not dataset.labels.task.has_lesions
    assert (mask == 2).sum() / (mask != IGNORE).sum() == pytest.approx(0.7, abs=0.03)


def test_a_poorly_seen_stretch_shows_the_share_that_the_report_has(server):
    path = submit(server, {f"{n}.png": png(frame(floats=f)) for n, f in enumerate([0.9, 0.9, 0.6])}, "score")
    finished(server, path)
    [stretch] = server.get(f"{path}/files/result/study.json").json()["poor_stretches"]
    [poor] = [row for row in contents(server, path)["findings"] if row["title"] == "Poorly seen"]
    assert poor["detail"] == f"{stretch['clean']:.0%} clean · 3 frames" == "20% clean · 3 frames"


@pytest.mark.parametrize(
    "names", [("a/1.png", "b/1.png"), ("all/a/1.png", "all/b/1.png"), ("1.png", "b/1.png")]
)
def test_studies_that_are_dropped_together_are_scored_apart(server, names):
    path = submit(server, dict(zip(names, (png(frame(floats=f)) for f in (0, 0.8)), strict=True)), "score")
    finished(server, path)
    table = server.get(f"{path}/files/{contents(server, path)['tables']['Studies']}").text
    assert [float(row["score"]) for row in csv.DictReader(table.splitlines())] == pytest.approx(
        [1, 0.2], abs=0.03
    )
    assert server.get(f"{path}/tracks/1/frames/0.jpg").status_code == 200


def test_a_picture_without_a_suffix_and_a_backslash_in_a_name_are_both_reviewed(server):
    picture = png(monitor((200, 120, 30)))
    path = submit(server, {"day/IM0001": picture, "day/left\\right.png": picture})
    finished(server, path)
    assert [row["source"] for row in contents(server, path)["findings"]] == [
        "day/IM0001",
        "day/left\uff3cright.png",
    ]


def test_an_upload_goes_on_where_it_stopped_even_after_a_restart(start):
    small, large = png(monitor()), png(monitor((200, 120, 30)))
    offered = [["a.png", len(small), 1], ["b.png", len(large), 2]]
    piece = {"name": "b.png", "size": len(large), "modified": 2}
    with start(None) as client:
        new = {"name": "x", "bytes": len(small + large)}
        path = "/api/reviews/" + client.post("/api/reviews", json=new).json()["id"]
        client.put(f"{path}/upload?name=a.png", content=small).raise_for_status()
        client.put(f"{path}/upload", params=piece, content=large[:100]).raise_for_status()
    with start(None) as client:
        assert client.post(f"{path}/plan", json=offered[:1]).json() == {"offsets": [None], "completes": False}
        assert client.post(f"{path}/plan", json=[["b.png", len(large), 3]]).json()["offsets"] == [0]
        assert client.post(f"{path}/plan", json=[["a.png", 1, 1]]).status_code == 409
        assert client.post(f"{path}/plan", json=offered).json() == {"offsets": [None, 100], "completes": True}
        assert client.put(f"{path}/upload", params=piece | {"offset": 101}, content=b"x").status_code == 409
        client.put(f"{path}/upload", params=piece | {"offset": 90}, content=large[90:]).raise_for_status()
        client.post(f"{path}/analysis").raise_for_status()
        assert finished(client, path)["findings"] == 2
    assert next(client.served.output.glob("*/private/upload/b.png")).read_bytes() == large


def test_a_failure_names_the_users_file_and_not_our_folder(server, tmp_path):
    for task, name in [("segment", "broken.mp4"), ("score", "broken.mp4"), ("segment", "notes.txt")]:
        review = finished(server, submit(server, {name: b"not a video"}, task))
        assert review["state"] == "failed" and str(tmp_path) not in review["error"]
        assert name in review["error"] or "holds no image" in review["error"]


def test_an_analysis_cut_short_by_the_server_stopping_can_be_started_again(start, monkeypatch):
    def endless(*arguments, progress, **options):
        until(lambda: progress("Segmenting", 1, 2))

    with monkeypatch.context() as patch:
        patch.setattr(analysis, "segment", endless)
        with start(None) as client:
            deleted = submit(client, {"a.png": png(monitor())})
            until(lambda: (client.get(deleted).json()["progress"] or {}).get("total") == 2)
            path = submit(client, {"a.png": png(monitor((200, 120, 30)))})
            assert client.get(path).json()["state"] == "queued"
            assert client.delete(deleted).status_code == 204
    with start(None) as client:
        [review] = client.get("/api/reviews").json()["reviews"]
        assert (review["state"], review["can_retry"]) == ("interrupted", True)
        client.post(f"{path}/analysis").raise_for_status()
        assert finished(client, path)["findings"] == 1
    assert [folder.name for folder in client.served.output.iterdir()] == [review["id"]]


def use_twice(client, seen):
    """Two reviews, of which one is deleted again. `seen` gets the other once its decision is confirmed."""
    paths = []
    for _ in range(2):  # In turn: a copy taken while another thread renames a file would be torn.
        paths.append(submit(client, {"a.png": png(monitor((200, 120, 30)))}))
        finished(client, paths[-1])
    decide(client, paths[0], accepted=[0])
    seen.append(paths[0])
    for download in ("annotations.zip", "report.html"):
        client.get(f"{paths[0]}/{download}").raise_for_status()
    client.put(f"{paths[0]}/findings/0/decision", json={"decision": "accepted"}).raise_for_status()
    client.delete(paths[1]).raise_for_status()


def assert_sound(client, seen):
    """Each review opens whole, or can be analysed again or deleted; and no picture lies around unlisted."""
    reviews = {f"/api/reviews/{r['id']}": r for r in client.get("/api/reviews").json()["reviews"]}
    assert all(reviews[path]["decided"] == 1 for path in seen)
    for path, review in reviews.items():
        if review["can_retry"]:
            client.post(f"{path}/analysis").raise_for_status()
            assert finished(client, path)["state"] == "done"
        if review["can_retry"] or review["state"] == "done":
            assert len(client.get(f"{path}/contents").json()["findings"]) == 1
            for part in ("findings/0.jpg", "report.html"):
                client.get(f"{path}/{part}").raise_for_status()
        assert not list((client.served.output / review["id"]).glob(".partial-*"))
        client.delete(path).raise_for_status()
    assert not list(client.served.output.rglob("*.png"))


def test_a_server_killed_at_any_moment_loses_nothing_that_it_had_confirmed(start, tmp_path, monkeypatch):
    """What a kill leaves is what is on the disk at that moment, so a copy is taken before each change."""
    moments, seen = [], []
    monkeypatch.setattr(opened, "_QUIET_S", 1000)

    def take_copy(event):
        copy = shutil.copytree(tmp_path / "out", tmp_path / "killed" / str(len(moments)))
        moments.append((copy, list(seen)))

    with start(None) as client, before_each_change(tmp_path / "out", take_copy):
        use_twice(client, seen)
    assert len(moments) > 60
    for folder, confirmed in moments[::9]:
        with start(None, output=folder) as client:
            assert_sound(client, confirmed)


def test_a_full_disk_is_named_and_loses_nothing(start, tmp_path):
    def fill(event):
        if event in ("open", "os.mkdir"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with start(None) as client:
        path, other = (submit(client, {"a.png": png(monitor((200, 120, 30)))}) for _ in range(2))
        finished(client, other)
        decide(client, path, accepted=[0])
        with before_each_change(tmp_path / "out", fill):
            refused = [
                client.put(f"{path}/findings/0/decision", json={"decision": "rejected"}),
                client.get(f"{path}/annotations.zip"),
                client.post("/api/reviews", json={"name": "x"}),
            ]
            assert [(r.status_code, r.json()["detail"]) for r in refused] == [
                (507, os.strerror(errno.ENOSPC))
            ] * 3
            assert client.get(f"{path}/contents").json()["findings"][0]["decision"] == "accepted"
            assert client.delete(other).status_code == 204
    with start(None) as client:
        assert_sound(client, [path])


def test_uploads_stop_at_the_limits_and_leave_nothing_behind(start, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_FILES", 2)
    with start(None, max_upload_gb=1e-6) as client:
        assert client.post("/api/reviews", json={"name": "x", "bytes": 1001}).status_code == 413
        path = "/api/reviews/" + client.post("/api/reviews", json={"name": "x"}).json()["id"]
        assert client.post(f"{path}/analysis").status_code == 409
        unstated = iter([b"x" * 300, b"x" * 300])
        bodies = [
            ("a", b"x" * 600),
            ("a", b"x"),
            ("b", b"x" * 401),
            ("b", unstated),
            ("b", b"x" * 400),
            ("c", b""),
        ]
        codes = [client.put(f"{path}/upload?name={name}", content=body).status_code for name, body in bodies]
    assert codes == [204, 409, 413, 413, 204, 413]
    assert sorted(file.name for file in client.served.output.glob("*/private/upload/*")) == ["a", "b"]


def test_a_batch_is_unpacked_only_if_it_is_whole_and_within_its_folder(server):
    path = "/api/reviews/" + server.post("/api/reviews", json={"name": "x"}).json()["id"]

    def send(listing, data):
        text = json.dumps(listing).encode()
        return server.put(f"{path}/batch", content=len(text).to_bytes(4) + text + data).status_code

    for listing in ([["a", 4]], [["a", 4], ["b", -1]], [["a", 1], ["../b", 2]], {"a": 3}, [["a", 0]] * 101):
        assert send(listing, b"123") == 400
    assert server.put(f"{path}/batch", content=b"").status_code == 400
    assert send([["a", 1], ["a", 2]], b"123") == 409
    assert send([["a", 1], ["é/b", 2]], b"123") == 204
    files = [file for file in server.served.output.glob("*/private/upload/**/*") if file.is_file()]
    assert {file.name: file.read_bytes() for file in files} == {"a": b"1", "b": b"23"}


def test_every_route_is_in_the_manual(server):
    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    for path, methods in server.get("/api/openapi.json").json()["paths"].items():
        for method in methods:
            pattern = re.sub(r"\\{\w+\\}", "[A-Z]+", re.escape(path))
            assert re.search(f"`{method.upper()} {pattern}[`?]", manual), (method, path)
