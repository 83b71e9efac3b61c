import csv
import json
import re
import subprocess
import sys
from itertools import product

import cv2
import highdicom
import numpy as np
import pytest
from lesion_clips import BORDER, monitor, write_clip
from PIL import Image
from tiny_models import FLOATS, SECOND_LESION, colour_model

import mucosa
from mucosa.core.labels import CAPSULE, IGNORE, LabelSet
from mucosa.data.dataset import open_dataset
from mucosa.media.sources import read_frames
from mucosa.media.stills import read_image, read_mask
from mucosa.media.video.writer import VideoWriter
from mucosa.polyps.results.reader import read_result

DISC = (200, 120, 40)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return colour_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "exam.mp4", 30, lesion_in=[2, *range(10, 22)])


@pytest.fixture
def stills(tmp_path):
    save(tmp_path / "in/polyp.png", monitor(DISC))
    save(tmp_path / "in/day 2/normal.png", monitor())
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def save(path, rgb):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path)
    return path


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    files = (path for path in folder.rglob("*.*") if ".mucosa-staging" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def green(rgb):
    return rgb[..., 1].astype(int) - rgb[..., 0] > 60


def test_stills_give_masks_overlays_and_regions(cli, model, stills, out):
    result = cli("segment", stills, "-o", out, "--model", model, "--json")
    assert result.exit_code == 0
    assert result.json == json.loads((out / "summary.json").read_text())
    assert (result.json["frames"], result.json["skipped"]) == (2, [])
    truth = cv2.circle(np.zeros((240, 320), np.uint8), DISC[:2], DISC[2], 1, cv2.FILLED)
    assert (read_mask(out / "masks/polyp.png") != truth).sum() < 0.05 * truth.sum()
    assert not read_mask(out / "masks/day 2/normal.png").any()
    (row,) = rows(out / "regions.csv")
    assert ",".join(row) == "source,frame,time_s,label,x,y,width,height,area,confidence"
    assert (row["source"], row["frame"], row["time_s"], row["label"]) == ("polyp.png", "0", "", "polyp")
    assert [int(row[name]) for name in ("x", "y", "width")] == pytest.approx([160, 80, 80], abs=3)


def test_the_overlay_outlines_the_lesion_and_leaves_it_visible(model, stills, out):
    mucosa.segment(stills, out, model=model)
    overlay = read_image(out / "overlays/polyp.jpg")
    ys, xs = np.nonzero(green(overlay))
    assert len(xs) > 200
    assert np.abs(np.hypot(xs - 200, ys - 120) - 40).max() < 4
    assert np.abs(overlay.astype(int) - monitor(DISC))[100:140, 180:220].max() < 12


@pytest.mark.parametrize("keep_border", [False, True])
def test_every_picture_is_blank_outside_the_view_unless_asked(model, stills, clip, out, keep_border):
    mucosa.segment([stills, clip], out, model=model, keep_border=keep_border, labelme=True, coco=True)
    overlays = [frame.rgb for name in ("overlays", "exam.overlay.mp4") for frame in read_frames(out / name)]
    others = [
        read_image(path) for name in ("findings", "labelme", "coco") for path in (out / name).rglob("*.jpg")
    ]
    assert (len(overlays), len(others)) == (32, 7)
    for pictures, shows_border in ((overlays, keep_border), (others, False)):
        assert {bool(rgb[:, : BORDER - 16].max() > 30) for rgb in pictures} == {shows_border}


def test_a_video_gives_findings_and_an_overlay_of_every_frame(cli, model, clip, out):
    result = cli("segment", clip, "-o", out, "--model", model)
    assert result.exit_code == 0
    assert "findings: 1" in result.stdout
    (finding,) = rows(out / "findings.csv")
    assert (finding["source"], finding["start_frame"], finding["end_frame"]) == ("exam.mp4", "10", "21")
    assert [float(finding[name]) for name in ("start_s", "raised_s", "end_s")] == [0.4, 0.48, 0.84]
    assert read_mask(out / finding["mask"])[120, int(finding["x"]) + 30] == 1
    assert not green(read_image(out / finding["image"])).any()
    assert [int(row["frame"]) for row in rows(out / "regions.csv")] == [*range(10, 22)]
    (video,) = json.loads((out / "summary.json").read_text())["videos"]
    assert (video["frames"], video["duration_s"]) == (30, 1.2)
    frames = list(read_frames(out / video["overlay"]))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 25, abs=1e-3)
    outlined = {frame.index for frame in frames if green(frame.rgb).sum() > 100}
    assert set(range(12, 22)) <= outlined <= set(range(12, 27))


def test_each_frame_looked_at_has_a_row_and_every_frame_restores_the_rest(model, tmp_path, out):
    clip = write_clip(tmp_path / "exam.mp4", 40, lesion_in=[2, *range(30, 40)])
    for every_frame in (False, True):
        summary = mucosa.segment(clip, out, model=model, overlay=False, every_frame=every_frame)
        looked_at = list(read_result(out).rows(summary.videos[0]))
        assert (len(looked_at) == 40) is every_frame
        assert {row.scene for row in looked_at} == {"clear"}
        assert [row.frame for row in looked_at if row.regions] == [2] * every_frame + [*range(30, 40)]
        assert [(finding.start_frame, finding.end_frame) for finding in summary.findings] == [(30, 39)]


@pytest.mark.parametrize("colours", [[], [(0, 0, 255)], list(product((191, 0), repeat=3))])
def test_a_gap_or_a_made_up_picture_is_lost_signal_and_no_time_inside(model, tmp_path, out, colours):
    with VideoWriter(tmp_path / "gap.mp4") as writer:
        for frame in range(40):
            if not 4 <= frame < 34:
                writer.write(monitor(), frame / 10)
            elif colours:
                bars = cv2.resize(np.uint8([colours]), (320, 240), interpolation=cv2.INTER_NEAREST)
                writer.write(cv2.putText(bars, "NO SIGNAL", (110, 120), 0, 0.6, (255, 255, 255)), frame / 10)
    mucosa.segment(tmp_path / "gap.mp4", out, model=model, overlay=False)
    (row,) = rows(out / "procedures.csv")
    assert [float(row[name]) for name in ("duration_s", "inside_s", "clear_s", "lost_s")] == [4, 1, 1, 3]
    assert "with no signal" in (out / "procedures/gap.html").read_text(encoding="utf-8")


def test_a_video_says_that_it_gets_no_dicom_segmentation(cli, model, clip, out):
    result = cli("segment", clip, "-o", out, "--model", model, "--dicom", "--no-overlay")
    assert (result.exit_code, "exam.mp4: no DICOM Segmentation" in result.stderr) == (1, True)
    assert len(rows(out / "findings.csv")) == 1


@pytest.mark.parametrize(("name", "frames"), [("pedunculated.mpg", 290), ("ileocecal.mpg", 199)])
def test_a_real_clip_gives_its_polyp_as_one_or_two_findings(shared_data, out, name, frames):
    summary = mucosa.segment(shared_data / "video" / name, out, overlay=False)
    assert (summary.frames, summary.skipped) == (frames, [])
    assert len(summary.findings) in (1, 2)


def test_no_overlay_changes_no_result_and_a_rerun_leaves_nothing_stale(cli, model, stills, clip, out):
    mucosa.segment([stills, clip], out, model=model, labelme=True)
    before = contents(out)
    assert cli("segment", stills, clip, "-o", out, "--model", model, "--no-overlay").exit_code == 0
    after = contents(out)
    assert not [name for name in after if "overlay" in name or "labelme" in name]
    assert all(after[name] == before[name] for name in ("regions.csv", "findings.csv", "masks/polyp.png"))


def test_min_confidence_drops_doubtful_regions(model, tmp_path, out):
    faint = save(tmp_path / "faint.png", monitor(DISC, colour=(217, 139, 118)))
    assert mucosa.segment(faint, out, model=model, min_confidence=0.5).regions == 1
    assert mucosa.segment(faint, out, model=model, min_confidence=0.99).regions == 0


def test_bad_files_are_named_and_the_rest_finish(cli, model, stills, clip, out):
    (stills / "empty.mp4").touch()
    (stills / "text.jpg").write_text("not a picture")
    (stills / "cut.png").write_bytes((stills / "polyp.png").read_bytes()[:2000])
    (stills / "notes.txt").write_text("passed over")
    result = cli("segment", stills, stills / "gone.png", clip, "-o", out, "--model", model, "--json")
    assert (result.exit_code, result.json["frames"]) == (1, 32)
    reasons = {problem["source"]: problem["reason"] for problem in result.json["skipped"]}
    assert set(reasons) == {"empty.mp4", "text.jpg", "cut.png", str(stills / "gone.png")}
    assert "empty" in reasons["empty.mp4"]
    assert "cut off" in reasons["cut.png"]
    assert "text.jpg" in result.stderr
    assert "text.jpg" in (out / "report.html").read_text()
    assert not (out / "empty.overlay.mp4").exists()


def test_a_cut_off_video_keeps_what_was_readable(model, clip, tmp_path, out):
    cut = tmp_path / "cut.mp4"
    cut.write_bytes(clip.read_bytes()[:-2000])
    summary = mucosa.segment(cut, out, model=model)
    assert [problem.source for problem in summary.skipped] == ["cut.mp4"]
    assert 12 < summary.frames < 30
    assert len(summary.findings) == 1
    assert len(list(read_frames(out / "cut.overlay.mp4"))) == summary.frames


def test_when_nothing_is_done_the_earlier_output_is_untouched(cli, model, stills, tmp_path, out):
    mucosa.segment(stills, out, model=model)
    before = contents(out)
    (tmp_path / "bad.mp4").write_text("not a video")
    for target in (out, tmp_path / "new"):
        result = cli("segment", tmp_path / "bad.mp4", "-o", target, "--model", model, "--json", "--replace")
        assert (result.exit_code, result.json["skipped"][0]["source"]) == (2, "bad.mp4")
    assert contents(out) == before
    assert not (tmp_path / "new").exists()


def test_a_full_disk_while_encoding_fails_the_run_and_keeps_the_last(cli, model, clip, out, monkeypatch):
    mucosa.segment(clip, out, model=model)
    before = contents(out)

    def write(self, rgb, time_s):
        if time_s > 0.01:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("mucosa.media.video.writer.VideoWriter.write", write)
    result = cli("segment", clip, "-o", out, "--model", model, "--keep-border")
    assert (result.exit_code, "No space left" in result.stderr) == (2, True)
    assert contents(out) == before


@pytest.mark.parametrize("name", [".", "results"])
def test_output_inside_the_input_is_not_read_back(model, stills, name):
    write_clip(stills / "exam.mp4", 4, lesion_in=range(4))
    assert [mucosa.segment(stills, stills / name, model=model, labelme=True).frames for _ in "12"] == [6, 6]


@pytest.mark.parametrize("kind", ["labelme", "coco"])
def test_annotations_import_again(cli, model, stills, clip, tmp_path, out, kind):
    assert cli("segment", stills, clip, "-o", out, "--model", model, f"--{kind}").exit_code == 0
    assert not mucosa.import_dataset(out / kind, tmp_path / "dataset").skipped
    dataset = open_dataset(tmp_path / "dataset")
    assert dataset.labels.names == ("background", "polyp")
    written = {path.stem: read_mask(path) for path in out.glob("**/masks/**/*.png")}
    assert len(dataset.samples) == len(written) == 3
    for sample in dataset.samples:
        mask = written[sample.image.stem]
        # Outlines are thinned to corners that a person can drag.
        assert (sample.read()[1] != mask).sum() <= 0.02 * mask.sum()


def test_a_rerun_never_replaces_corrected_annotations(model, stills, out):
    mucosa.segment(stills, out, model=model, labelme=True)
    corrected = out / "labelme/day 2/normal.json"
    corrected.write_text(corrected.read_text() + " ")
    with pytest.raises(mucosa.InputError, match="edited"):
        mucosa.segment(stills, out, model=model)


def test_dicom_stills_give_dicom_segmentations(model, stills, out):
    source = highdicom.sc.SCImage(
        monitor(DISC), "RGB", 8, "PATIENT", highdicom.UID(), highdicom.UID(), 1, highdicom.UID(), 1, "test",
        patient_name="Secret^Name", patient_orientation=("L", "P"),
    )  # fmt: skip
    source.save_as(stills / "IM0001", enforce_file_format=True)
    summary = mucosa.segment([stills / "IM0001", stills / "polyp.png"], out, model=model, dicom=True)
    stored = highdicom.seg.segread(out / "dicom/IM0001.dcm")
    pixels = stored.get_pixels_by_source_instance([source.SOPInstanceUID], ignore_spatial_locations=True)
    assert pixels.any()
    assert np.array_equal(pixels[0, ..., 0], read_mask(out / "masks/IM0001.png"))
    assert [name for name, data in contents(out).items() if b"Secret" in data] == ["dicom/IM0001.dcm"]
    assert [problem.source for problem in summary.skipped] == ["polyp.png"]
    assert (out / "masks/polyp.png").exists()


def test_several_lesion_labels(tmp_path, out):
    model = colour_model(tmp_path / "model", LabelSet(("background", "adenoma", "ulcer")))
    mucosa.segment(save(tmp_path / "a.png", monitor(DISC, colour=SECOND_LESION)), out, model=model)
    assert [row["label"] for row in rows(out / "regions.csv")] == ["ulcer"]
    assert read_mask(out / "masks/a.png")[120, 200] == 2


def test_a_capsule_model_gives_masks_and_overlays(clip, tmp_path, out):
    rgb = monitor(DISC, colour=FLOATS)
    model = colour_model(tmp_path / "model", CAPSULE)
    summary = mucosa.segment([save(tmp_path / "a.png", rgb), clip], out, model=model)
    assert read_mask(out / "masks/a.png")[120, [10, 120, 200]].tolist() == [IGNORE, 0, 2]
    assert read_image(out / "overlays/a.jpg")[120, 200, 2] > FLOATS[2] + 40
    assert (summary.frames, summary.findings) == (31, [])


def test_the_report_keeps_the_most_confident_pictures_and_names_stay_text(model, stills, out, monkeypatch):
    monkeypatch.setattr("mucosa.polyps.report.page.MAX_PICTURES", 2)
    for number in range(3):
        save(stills / f"{number}.png", monitor())
    save(stills / "z &amp; y.png", monitor(DISC))
    mucosa.segment(stills, out, model=model)
    page = (out / "report.html").read_text()
    assert len(re.findall('<img src="data:', page)) == page.count("<img") == 2
    assert "polyp.png" in page
    assert "z &amp;amp; y.png" in page


def test_a_still_loads_no_heavy_library(model, stills, out):
    code = "import sys, mucosa; mucosa.segment(*sys.argv[1:3], model=sys.argv[3]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, stills, out, model], text=True).split()
    assert not {"matplotlib", "av", "pydicom", "torch"} & set(loaded)
