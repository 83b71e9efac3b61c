import base64
import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from capsule_frames import as_export, frame, view_mask, write_study
from tiny_models import colour_model

import mucosa
from mucosa.capsule import journal
from mucosa.capsule.visualization import shares_of
from mucosa.core.frame import Frame
from mucosa.core.labels import CAPSULE, CAPSULE_TWO_CLASS
from mucosa.core.segmentation import CleanlinessMap
from mucosa.media.stills import read_image
from mucosa.media.video.writer import VideoWriter
from mucosa.media.view.capsule import find_capsule_view

TRUTH = np.array([(1 - n / 12, n / 36, n / 18) for n in range(12)])


@pytest.fixture
def folder(tmp_path):
    return write_study(tmp_path / "frames", [frame(dark, floats) for _, dark, floats in TRUTH])


@pytest.fixture
def video(tmp_path):
    with VideoWriter(tmp_path / "study.mp4") as writer:
        for number, (_, dark, floats) in enumerate(TRUTH):
            writer.write(frame(dark, floats), number / 2)
    return tmp_path / "study.mp4"


def read_rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def thumbnails(report):
    found = re.findall(r'src="data:image/jpeg;base64,([^"]+)"', report.read_text(encoding="utf-8"))
    return [read_image(report, base64.b64decode(data)) for data in found]


def test_a_folder_is_scored_in_natural_order(cli, folder, model, tmp_path):
    result = cli("score", folder, "-o", tmp_path / "out", "--model", model, "--json")
    assert result.exit_code == 0
    rows = read_rows(tmp_path / "out" / "frames.csv")
    assert list(rows[0]) == ["frame", "source", "time_s", "clean", "dark", "floats"]
    assert [(r["frame"], r["source"], r["time_s"]) for r in rows] == [
        (f"{n}", f"{n + 1}.png", "") for n in range(12)
    ]
    shares = np.array([[float(row[name]) for name in CAPSULE.names] for row in rows])
    assert shares == pytest.approx(TRUTH, abs=0.02)
    assert shares.sum(axis=1) == pytest.approx(1)
    assert result.json == json.loads((tmp_path / "out" / "study.json").read_text())
    assert (result.json["frames"], result.json["band"]) == (12, "intermediate")
    assert result.json["score"] == pytest.approx(shares[:, 0].mean())
    assert result.json["paper_score"] == pytest.approx(
        1 - (1 - TRUTH[:, 0].mean()) * view_mask().mean(), abs=0.015
    )
    assert result.json["lit_score"] == pytest.approx(TRUTH[:, 0].sum() / (1 - TRUTH[:, 1]).sum(), abs=0.015)
    assert "whole recording" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_python_needs_no_output_folder(folder, model, tmp_path):
    study = mucosa.score(str(folder), model=model)
    assert study.score == pytest.approx(TRUTH[:, 0].mean(), abs=0.015)
    assert (len(study.frames), study.frames[-1].source, len(study.frames[2:5])) == (12, "12.png", 3)
    assert [each.dark for each in study.frames] == study.frames.dark.tolist()
    assert list(tmp_path.iterdir()) == [folder]


def test_a_video_has_times_but_its_report_speaks_in_frames(video, model, tmp_path):
    study = mucosa.score(video, tmp_path / "out", model=model)
    assert [each.time_s for each in study.frames] == pytest.approx(np.arange(12) / 2)
    assert study.frames.clean == pytest.approx(TRUTH[:, 0], abs=0.03)
    assert "frames 0 to 11" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert len(thumbnails(tmp_path / "out" / "report.html")) >= 2 * len(study.shown_frames)


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        ("folder", {"start": 2, "end": "9"}, "frames 2 to 9"),
        ("folder", {"start": "3.png", "end": "10.PNG"}, "frames 2 to 9"),
        ("folder", {"start": "0:00:04", "end": "18s", "frame_rate": 0.5}, "0:00:04 to 0:00:18"),
        ("video", {"start": 2, "end": 9}, "frames 2 to 9"),
        ("video", {"start": "1s", "end": "0:00:04.5"}, "0:00:01 to 0:00:04"),
        ("video", {"start": "2s", "end": 9, "frame_rate": 1}, "0:00:02 to 0:00:09"),
    ],
)
def test_bounds_include_both_ends(request, model, tmp_path, kind, options, words):
    study = mucosa.score(request.getfixturevalue(kind), tmp_path / "out", model=model, **options)
    assert [each.frame for each in study.frames] == list(range(2, 10))
    assert study.frames.clean == pytest.approx(TRUTH[2:10, 0], abs=0.03)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert words in page
    assert "whole recording" not in page


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--from", 5, "--to", 2], "end before they start"),
        (["--from", 12], "no frame lies within"),
        (["--from", "0:00:01"], "has no clock"),
        (["--to", "1:30"], "hours or minutes"),
        (["--to", "caecum.png"], "not a frame number"),
        (["--frame-rate", "nan"], "frame rate"),
    ],
)
def test_bad_bounds_name_their_cause(cli, folder, model, tmp_path, options, cause):
    result = cli("score", folder, "-o", tmp_path / "out", "--model", model, *options)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_an_unreadable_frame_is_named_and_keeps_its_number(cli, folder, model, tmp_path):
    (folder / "4.png").write_bytes(b"not a picture")
    (folder / "Thumbs.db").write_bytes(b"litter")
    result = cli("score", folder, "-o", tmp_path / "out", "--model", model, "--json")
    assert result.exit_code == 1
    assert result.json["skipped"] == [{"source": "4.png", "reason": "not a readable image"}]
    assert [int(row["frame"]) for row in read_rows(tmp_path / "out" / "frames.csv")] == [
        0,
        1,
        2,
        *range(4, 12),
    ]
    assert "4.png" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert cli("score", folder / "4.png", "--model", model).exit_code == 2


def test_black_is_dark_whatever_the_model_says():
    all_clean = np.zeros((3, 8, 8), np.float32)
    all_clean[0] = 9
    for dark in (0, 0.4, 1):
        rgb = frame(dark)
        result = CleanlinessMap(Frame(rgb), find_capsule_view(rgb), CAPSULE, [], all_clean)
        assert shares_of(result)[:3] == pytest.approx((1 - dark, dark, dark), abs=0.01)
        assert (result.mask == 1).sum() / (result.mask != 255).sum() == pytest.approx(dark, abs=0.01)


def test_a_study_of_only_black_frames(model, tmp_path):
    study = mucosa.score(
        write_study(tmp_path / "s", [as_export(frame(1))] * 7), tmp_path / "out", model=model
    )
    assert (study.score, study.overall.dark, study.lit_score, study.darkness.lasting) == (0, 1, None, 1)


def test_a_picture_scores_alike_raw_cropped_and_resized(model, tmp_path):
    cropped = frame(0.3, 0.2, size=512)
    forms = [as_export(cropped), cropped, cv2.resize(cropped, (224, 224), interpolation=cv2.INTER_AREA)]
    study = mucosa.score(write_study(tmp_path / "s", forms), tmp_path / "out", model=model)
    assert study.frames.clean == pytest.approx(0.5, abs=0.015)
    assert np.ptp([each.whole_crop for each in study.frames]) < 0.015


def test_thumbnails_are_blank_outside_the_view(model, tmp_path):
    rgb = frame(size=320)
    rgb[4:20, 4:30:4] = 255
    mucosa.score(write_study(tmp_path / "s", [rgb]), tmp_path / "out", model=model)
    assert [picture[:18, :24].max() < 20 for picture in thumbnails(tmp_path / "out" / "report.html")] == [
        True
    ] * 2


def test_a_two_class_model_gives_no_dark_share(folder, tmp_path):
    study = mucosa.score(folder, tmp_path / "out", model=colour_model(tmp_path / "m", CAPSULE_TWO_CLASS))
    row = read_rows(tmp_path / "out" / "frames.csv")[5]
    assert (row["dark"], row["floats"], study.lit_score, study.darkness) == ("", "", None, None)
    assert float(row["clean"]) + float(row["non_clean"]) == pytest.approx(1)


def test_a_polyp_model_is_refused(folder, tmp_path):
    with pytest.raises(mucosa.MucosaError, match="not cleanliness"):
        mucosa.score(folder, model=colour_model(tmp_path / "m"))


def test_joining_several_folders_is_pointed_out(cli, model, tmp_path):
    for name in "ab":
        write_study(tmp_path / "archive" / name, [frame()])
    assert "--each" in cli("score", tmp_path / "archive", "--model", model).stdout


@pytest.mark.parametrize(("change", "resumes_at"), [(False, 6), (True, 0)])
def test_an_interrupted_study_resumes_unless_it_changed(
    folder, model, tmp_path, monkeypatch, change, resumes_at
):
    def stop_at_seven(task, done, total):
        if done == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr(journal, "_BATCH", 3)
    out = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        mucosa.score(folder, out, model=model, progress=stop_at_seven)
    [kept] = out.iterdir()
    kept.write_bytes(kept.read_bytes() + bytes(70))  # A torn, blank tail.
    if change:
        shutil.copyfile(folder / "12.png", folder / "1.png")
    counts = []
    study = mucosa.score(folder, out, model=model, progress=lambda task, done, total: counts.append(done))
    assert counts[0] == resumes_at
    assert list(study.frames) == list(mucosa.score(folder, model=model).frames)
    assert not kept.exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_fullest_report_prints_on_one_page(model, tmp_path):
    wordy = Path(shutil.copytree(model, tmp_path / "model"))
    card = json.loads((wordy / "card.json").read_text())
    (wordy / "card.json").write_text(
        json.dumps({**card, "limits": ["Not validated by anyone yet. " * 5] * 7})
    )
    frames = [frame(floats=share) for share in (0.9, 0, 0, 0) * 4]
    study = write_study(tmp_path / ("a long name " * 9 + "study") / "a", frames)
    write_study(study.with_name("b"), frames[:1])
    for number in range(5):
        (study / f"{'broken ' * 9}{number}.png").touch()
    mucosa.score(study.parent, tmp_path / "out", model=wordy)
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update"
    pdf, page = tmp_path / "report.pdf", (tmp_path / "out" / "report.html").as_uri()
    command = [
        "chromium",
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        f"--print-to-pdf={pdf}",
        page,
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    assert len(re.findall(rb"/Type\s*/Page\b", pdf.read_bytes())) == 1


def test_score_and_stream_agree_on_a_video_with_a_dark_lumen(model, tmp_path):
    darkness = [0.5] * 3 + [0] * 6 + [0.55] * 6
    with VideoWriter(tmp_path / "study.mp4") as writer:
        for number, dark in enumerate(darkness):
            writer.write(as_export(frame(dark)), number / 2)
    scored = mucosa.score(tmp_path / "study.mp4", model=model).frames.clean
    streamed = list(mucosa.load(model).stream(tmp_path / "study.mp4"))
    assert [shares_of(each)[0] for each in streamed] == scored.tolist()
    assert [(each.mask == 0).sum() / each.view.mask.sum() for each in streamed] == pytest.approx(
        scored, abs=0.01
    )
    assert scored == pytest.approx(1 - np.array(darkness), abs=0.03)
