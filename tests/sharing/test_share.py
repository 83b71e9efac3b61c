"""Names and dates are planted everywhere, and looked for in every path and byte of the copy."""

import csv
import json
import re
import shutil
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import av
import capsule_frames
import numpy as np
import pytest
from lesion_clips import BORDER, monitor, write_clip
from live_client import watching
from PIL import Image
from pydantic import TypeAdapter
from review_client import contents, in_place, picture
from tiny_models import colour_model
from viewer_app import serving, until

import mucosa
from mucosa.capsule import reports as capsule_reports
from mucosa.capsule.corrections import Corrections, FrameEdit, write_corrections
from mucosa.capsule.stored import read_cohort, read_study
from mucosa.core.errors import InputError, MucosaError
from mucosa.core.labels import CAPSULE, POLYP
from mucosa.media.sources import read_frames
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.reports import refresh
from mucosa.polyps.results.schema import Outline, Shown
from mucosa.polyps.results.timeline import Timeline
from mucosa.polyps.review.edits import Edits, EditsFile, FindingEdit, MarkEdits, write_edits
from mucosa.sharing.supplies import supplies

SECRETS = (
    "Okafor", "Lindqvist", "Yamamoto", "Castellano", "Brennan", "Novakova", "Müller", "4471123", "5582234",
    "2024-03-12", "12.03.2024", "20240312", "1961-07-30",
)  # fmt: skip
NAMES = ("Okafor 2024-03-12", "Lindqvist_20240312", "Müller", "Yamamoto")
TABLE = """{key};Patient ID;Endoscopist;Arm;Age;Weight;Site;Notes;Dr Novakova 12.03.2024;Caecum_s
Okafor 2024-03-12;4471123;Dr Castellano;PEG;61;4471123;1961-07-30;Mrs Okafor;0,5;0,2
Lindqvist_20240312;04471123;dr castellano;NaP;47;5582234;12.03.2024;;0,7;no
Müller;5582234;Brennan;PEG;55;20240312;2024-03-12;by Brennan;0,4;0,4
Yamamoto;;Brennan;NaP;70;;;;0,9;
Novakova;;Brennan;NaP;70;;;;0,9;
"""
STATISTICS = ("groups.csv", "differences.csv", "agreement.csv")
FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1"
SQUARE = [(100, 100), (140, 100), (140, 140), (100, 140)]


def local_model(folder, labels):
    card = colour_model(folder, labels) / "card.json"
    named = {"name": "Novakova", "description": "Brennan", "limits": ["It learned from the model Okafor."]}
    card.write_text(json.dumps(json.loads(card.read_text()) | named))
    return folder


def options(folder, key):
    (table := folder / "Brennan 2024-03-12.csv").write_text(TABLE.format(key=key), encoding="utf-8")
    return {"table": table, "by": "endoscopist", "reader": "Dr Novakova 12.03.2024"}


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    """Made with `keep_border`, reviewed, and with a damaged input and files of the user's."""
    folder = tmp_path_factory.mktemp("Castellano")
    (inputs := folder / "in/Brennan").mkdir(parents=True)
    write_clip(inputs / f"{NAMES[0]}.mp4", 24, lesion_in=range(4, 20))
    for frames, name in enumerate(NAMES[1:], 6):
        write_clip(inputs / f"{name}.mp4", 2 * frames)
    (inputs / "Novakova 5582234.mp4").write_text("no video")
    Image.fromarray(monitor((200, 120, 30))).save(inputs / "Okafor.jpg", comment="Okafor 2024-03-12")
    model, given = local_model(folder / "Novakova", POLYP), options(folder, "source")
    summary = mucosa.segment(
        folder / "in", folder / "out", model=model, keep_border=True, labelme=True, against="clear_s", **given
    )
    edits = {
        1: FindingEdit(verdict="accepted", histology="adenoma", note="Mrs Okafor, 12.03.2024"),
        2: FindingEdit(verdict="accepted", label="Lindqvist", moment=80, outlines={80: [SQUARE]}),
    }
    write_edits(summary.folder, f"Brennan/{NAMES[0]}", EditsFile(edits=Edits(findings=edits)))
    write_edits(summary.folder, "Brennan/Müller", EditsFile(edits=Edits(marks=MarkEdits(boston_left=2))))
    refresh(summary)
    (summary.folder / "overlays/letter to Okafor.txt").write_text("Okafor")
    with (summary.folder / "overlays/Brennan/Okafor.jpg").open("ab") as overlay:
        overlay.write(b"Okafor")
    return summary.folder


@pytest.fixture(scope="module")
def shared_audit(audit):
    return mucosa.share(audit, audit.parent / "copy")


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Castellano")
    for number, name in enumerate(NAMES):
        frames = [capsule_frames.frame(floats=0.1 * number + 0.03 * n) for n in range(3)]
        study = capsule_frames.write_study(folder / "in" / name, frames)
        (study / "3.png").rename(study / "3 Okafor 20240312.png")
        (study / "4 Lindqvist.png").write_text("no picture")
    (folder / "in/Novakova.mp4").write_text("no video")
    model = local_model(folder / "Novakova", CAPSULE)
    mucosa.score(folder / "in", folder / "out", model=model, each=True, **options(folder, "study"))
    painted = Corrections(
        frames={1: FrameEdit(painted=[0, 160**2])}, shares={1: {"clean": 1, "non_clean": 0}}
    )
    write_corrections(folder / "out/studies/Yamamoto", painted)
    capsule_reports.refresh(folder / "out/studies/Yamamoto")
    capsule_reports.refresh(folder / "out")
    return folder / "out"


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def leaks(folder, secrets=SECRETS):
    spellings = {each for text in secrets for each in (text, json.dumps(text)[1:-1])}
    wanted = {spelling.lower().encode() for spelling in spellings} | {str(folder.parent).lower().encode()}
    found = set()
    for path in folder.rglob("*"):
        name, data = str(path.relative_to(folder)), path.read_bytes() if path.is_file() else b""
        embedded = rb"base64,([\w+/=]+)"
        pictures = map(b64decode, re.findall(embedded, data))
        everything = b"\n".join([name.encode(), re.sub(embedded, b"", data), *pictures]).lower()
        found |= {(name, secret) for secret in wanted if secret in everything}
    return found


def restored(shared, name):
    """A table of the copy, with the key's originals put back."""
    key = {row["pseudonym"]: row["original"] for row in rows(shared.key)}
    return [
        {key.get(h, h): key.get(cell, cell) for h, cell in row.items()} for row in rows(shared.output / name)
    ]


def assert_same_rows(shared, original, name, columns):
    def chosen(table):
        return sorted([row[column] for column in columns] for row in table)

    assert chosen(restored(shared, name)) == chosen(rows(original / name)) != []


def assert_border_is_blank(copy):
    pictures = [*copy.glob("overlays/*"), *copy.glob("findings/images/*/*"), *copy.glob("clips/*/*")]
    assert pictures
    for frame in (frame for path in pictures for frame in read_frames(path)):
        assert frame.rgb[:, : BORDER - 16].max() < 16
        assert frame.rgb[:, BORDER:].mean() > 40


def test_no_planted_name_or_date_is_in_any_path_or_byte(audit, shared_audit):
    assert {secret.decode() for _, secret in leaks(audit)} >= {secret.lower() for secret in SECRETS}
    assert not leaks(shared_audit.output)
    assert {path.name for path in shared_audit.output.iterdir()}.isdisjoint({"private", "labelme"})


def test_pictures_lose_the_border_that_the_original_kept_and_hold_no_metadata(audit, shared_audit):
    assert next(read_frames(audit / "overlays/Brennan/Okafor.jpg")).rgb[:, : BORDER - 16].max() > 200
    assert_border_is_blank(shared_audit.output)
    for path in shared_audit.output.rglob("*.jpg"):
        assert all(name.startswith("jfif") for name in Image.open(path).info)
    for path in shared_audit.output.rglob("*.mp4"):
        with av.open(path) as clip:
            assert len(clip.streams) == 1
            assert {"creation_time", "title", "comment"}.isdisjoint(clip.metadata | clip.streams[0].metadata)


def test_overlays_that_kept_their_border_are_gated_when_the_originals_are_gone(audit, tmp_path):
    moved = shutil.copytree(audit, tmp_path / "moved", ignore=shutil.ignore_patterns("private"))
    shared = mucosa.share(moved, tmp_path / "copy")
    assert shared.written["clips"] == 2
    assert not leaks(shared.output)
    assert_border_is_blank(shared.output)


def test_drawn_outlines_are_not_shown_to_the_gate_while_the_original_is_there(audit):
    """It would take them for text, and blank the finding."""
    summary = read_result(audit)
    for record in summary.records:
        assert [each.is_drawn for each in supplies(summary, record)] == [False, True]


def test_the_figures_and_statistics_are_the_originals(audit, shared_audit):
    for name in STATISTICS:
        assert restored(shared_audit, name) == rows(audit / name) != []
    ours = list(rows(audit / "procedures.csv")[0])
    columns = [*ours[: ours.index("Patient ID")], "Arm", "Age", "Dr Novakova 12.03.2024"]
    assert_same_rows(shared_audit, audit, "procedures.csv", columns)
    assert_same_rows(shared_audit, audit, "regions.csv", rows(audit / "regions.csv")[0])
    assert_same_rows(shared_audit, audit, "findings.csv", ["source", "start_s", "confidence", "verdict"])


def test_the_copy_opens_as_a_result_and_each_link_of_its_reports_leads_somewhere(shared_audit, tmp_path):
    copy = shutil.copytree(shared_audit.output, tmp_path / "received")
    report, summary = (copy / "report.html").read_bytes(), read_result(copy)
    assert (len(summary.videos), len(summary.stills), len(summary.skipped)) == (4, 1, 1)
    assert not refresh(summary)
    assert (copy / "report.html").read_bytes() == report
    pages = [copy / "report.html", *copy.glob("procedures/*")]
    links = [
        page.parent / to for page in pages for to in re.findall(r'href="([^#]+?)"', page.read_text("utf-8"))
    ]
    assert all(link.is_file() for link in links)
    assert sum(link.suffix == ".mp4" for link in links) == 4


def test_the_command_says_what_became_of_each_column(cli, audit, tmp_path):
    said = cli("share", audit, "-o", tmp_path / "copy", "--keep", "endoscopist", "--json")
    assert said.exit_code == 0
    assert {column["heading"]: column["cells"] for column in said.json["columns"]} == {
        "Patient ID": "pseudonyms",
        **dict.fromkeys(["Endoscopist", "Arm", "Age", "Dr Novakova 12.03.2024", "Caecum_s"], "kept"),
        **dict.fromkeys(["Weight", "Site", "Notes"], "left out"),
    }
    assert said.json["written"] == {"videos": 4, "images": 1, "clips": 2}
    assert said.json["left_out"] == {"notes by the reviewer": 1}
    assert rows(tmp_path / "copy/groups.csv") == rows(audit / "groups.csv")
    with pytest.raises(MucosaError, match="--keep doctor: the result has no such column"):
        mucosa.share(audit, tmp_path / "copy", keep="doctor")
    assert (tmp_path / "copy/report.html").is_file()


def test_what_is_shared_whole_holds_no_text_but_a_label():
    """Text that one of these gains has to be left out in `sharing.lesions`."""
    texts = {
        (kind.__name__, name)
        for kind in (mucosa.Finding, Outline, Shown, Timeline, MarkEdits)
        for name, field in TypeAdapter(kind).json_schema()["properties"].items()
        if "string" in str(field) and "enum" not in str(field) and "const" not in str(field)
    }
    assert texts == {("Outline", "label"), *(("Finding", n) for n in ("label", "source", "image", "mask"))}


@pytest.mark.parametrize("overlay", [True, False])
def test_a_clip_is_a_few_seconds_around_its_finding_and_outlined(tmp_path, overlay):
    video = write_clip(tmp_path / "a.mp4", 100, lesion_in=range(60, 70), fps=10)
    result = mucosa.segment(video, tmp_path / "out", model=colour_model(tmp_path / "m"), overlay=overlay)
    [finding], copy = result.findings, mucosa.share(result.folder, tmp_path / "copy").output
    frames = list(read_frames(next(copy.glob("clips/*/finding-1.mp4"))))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) / 10)
    is_green = [(frame.rgb[..., 1].astype(int) - frame.rgb[..., 0] > 120).any() for frame in frames]
    assert is_green[20 + 68 - finding.best_frame]
    assert not any(is_green[:10])
    assert_border_is_blank(copy)

    write_clip(video, 100, fps=10)  # Another patient's, under the same name.
    again = mucosa.share(result.folder, copy)
    assert bool(again.written.get("clips")) == any(copy.rglob("*.mp4")) == (not again.left_out) == overlay


def test_a_saved_examination_is_shared_without_its_recording_and_opens_in_review(tmp_path):
    video = write_clip(tmp_path / f"{NAMES[0]}.mp4", 20, lesion_in=range(20), fps=10)
    model = colour_model(tmp_path / "m")
    with serving(video, tmp_path / "viewer", model=model) as client, watching(client):
        until(lambda: any(each["state"] == "done" for each in client.get("/api/reviews").json()["reviews"]))
    [examination] = client.served.saved
    shared = mucosa.share(examination, tmp_path / "copy")
    assert shared.written == {"videos": 1, "clips": 1}
    assert not leaks(shared.output, [*SECRETS, examination.name[:10]])
    assert_border_is_blank(shared.output)
    [copied] = read_result(shared.output).videos
    with serving(str(shared.output), tmp_path / "theirs", model=model) as client:
        assert len(contents(client, in_place(client))["findings"]) == 1
        assert picture(client, in_place(client), at=copied.findings[0].best_s)["rgb"].any()


def test_a_cohort_keeps_its_statistics_and_corrections_and_loses_every_name(cli, trial, tmp_path):
    shared = mucosa.share(trial, tmp_path / "copy")
    assert not leaks(shared.output)
    assert not list(shared.output.rglob("private"))
    for name in STATISTICS:
        assert restored(shared, name) == rows(trial / name) != []
    assert_same_rows(shared, trial, "studies.csv", ["study", "score", "band", "skipped_files", "Arm", "Age"])
    cohort = read_cohort(shared.output)
    assert (len(cohort.studies), len(cohort.failed)) == (4, 1)
    for study in shared.output.glob("studies/*"):
        report = (study / "report.html").read_bytes()
        assert not capsule_reports.refresh(study)
        assert (study / "report.html").read_bytes() == report
        thumbnail = Image.open(BytesIO(b64decode(re.search(rb"base64,([\w+/=]+)", report)[1])))
        assert thumbnail.size == (160, 160)
    said = cli("share", trial, "-o", tmp_path / "copy").stdout
    assert re.search(r"Notes +left out", said)
    assert str(shared.key) in said


def test_a_grown_result_keeps_its_pseudonyms_and_groups_by_folder_lose_their_names(tmp_path):
    model, result = colour_model(tmp_path / "m", CAPSULE), tmp_path / "out"
    studies = [
        capsule_frames.write_study(tmp_path / "Brennan" / name, [capsule_frames.frame()])
        for name in NAMES[:3]
    ]
    mucosa.score(studies[0], result, model=model)
    first = mucosa.share(result, tmp_path / "copy")
    name = read_study(first.output).name
    assert not leaks(first.output)
    first.key.write_text(f"pseudonym,kind,original,sent\n{name},study,{NAMES[0]},in May\n")
    mucosa.score(studies[1:], result, model=model, add=True, by="folder")
    second = mucosa.share(result, tmp_path / "copy")
    assert name in [study.name for study in read_cohort(second.output).studies]
    assert rows(second.key)[0]["sent"] == "in May"
    assert restored(second, "groups.csv") == rows(result / "groups.csv")
    assert not leaks(second.output)


def test_neither_the_key_nor_anything_else_is_overwritten_or_sent_along(audit, trial, tmp_path):
    (letter := tmp_path / "used/letter.csv").parent.mkdir()
    letter.write_text("Dear Okafor")
    refused = [
        (tmp_path / "copy", tmp_path / "copy/sub/key.csv", "would be sent with the copy"),
        (tmp_path / "copy", letter, "no column named pseudonym"),
        (tmp_path / "copy", tmp_path / "used", "is a folder"),
        (tmp_path / "used", None, "no part of a shared copy"),
        (audit, None, "no part of a shared copy"),
        (trial, None, "holds the result itself"),
        (trial.parent, None, "holds the result itself"),
    ]
    for output, key, reason in refused:
        with pytest.raises(InputError, match=reason):
            mucosa.share(trial, output, key=key)
    letter.write_text("pseudonym,kind,original\n../up,study,Müller\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 2: a pseudonym must"):
        mucosa.share(trial, tmp_path / "copy", key=letter)
    with pytest.raises(InputError, match="not a finished result"):
        mucosa.share(tmp_path / "used", tmp_path / "copy")
    assert list(tmp_path.iterdir()) == [letter.parent]


@pytest.mark.parametrize(
    "name", ["segment", "cohort", *(f"reviews/{path.name}" for path in sorted(FORMAT_1.glob("reviews/*")))]
)
def test_results_and_reviews_of_format_1(tmp_path, name):
    result = shutil.copytree(FORMAT_1 / name, tmp_path / Path(name).name)
    shared = mucosa.share(result, tmp_path / "copy")
    assert not leaks(shared.output, ["2027-01-02", "18-20-2", "clip.mp4", "two.jpg", "/p1/", ",2.png"])
    assert not shared.left_out
    if name == "segment":
        assert_border_is_blank(shared.output)
    original = result / "result" if name.startswith("reviews") else result
    if (original / "summary.json").exists():
        assert_same_rows(shared, original, "regions.csv", rows(original / "regions.csv")[0])
        assert shared.written["clips"] == len(read_result(shared.output).findings) > 0
        if name.endswith("polyps"):
            assert [row["verdict"] for row in rows(shared.output / "findings.csv")] == [
                "accepted",
                "rejected",
            ]
        assert b"base64," in (shared.output / "report.html").read_bytes()
    elif name == "cohort":
        scores = {row["study"]: float(row["score"]) for row in restored(shared, "studies.csv")}
        assert scores == pytest.approx({each.name: each.score for each in read_cohort(original).studies})
    else:
        assert read_study(shared.output).score == pytest.approx(read_study(original).score)
