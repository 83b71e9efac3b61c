"""Results reviewed in place: edits, and what they do to tables, reports and annotations."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from capsule_frames import frame, write_study
from lesion_clips import BORDER, monitor
from PIL import Image
from review_client import contents, decide, edit, edits_of, imported, in_place, masks, picture, square

import mucosa
from mucosa.core.errors import InputError
from mucosa.core.labels import IGNORE
from mucosa.media.view.gate import Gated
from mucosa.viewer.review.picture import runs_of

STORED = Path(__file__).parents[1] / "stored/format-1"
CLIP, EMPTY, STILLS = range(3)


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def predictions(result):
    return {path: path.read_bytes() for path in [*result.glob("result/**/*.json*"), *result.glob("masks/*")]}


def added(moment, polygons, **fields):
    return {
        "verdict": "accepted",
        "label": "polyp",
        "moment": moment,
        "outlines": {moment: polygons},
        **fields,
    }


@pytest.fixture
def client(start, result):
    with start(result) as client:
        client.path = in_place(client)
        yield client


def test_a_result_is_reviewed_where_it_lies_and_its_tables_follow(start, result, tmp_path):
    before = predictions(result)
    with start(result) as client:
        path = in_place(client)
        findings = {
            1: {"verdict": "wrong_outline", "size_mm": 7, "site": "caecum", "histology": "tubular adenoma"},
            2: {"verdict": "not_polyp"},
            3: added(2500, square(200, 100, 20)),
        }
        marks = {
            "caecum_s": 1,
            "withdrawal_end_s": 5.5,
            "boston_right": 2,
            "boston_transverse": 3,
            "boston_left": 3,
        }
        edit(client, path, findings=findings, marks=marks).raise_for_status()
        edit(client, path, EMPTY, nothing_found="disputed").raise_for_status()
        assert client.delete(path).status_code == 409
        assert client.get(f"{path}/files/result/private/sources.json").status_code == 404
        (result / "mine.txt").write_text("the user's own")
        assert client.get(f"{path}/files/result/mine.txt").status_code == 404
    assert predictions(result) == before and not (tmp_path / "out").exists()
    assert [row["verdict"] for row in table(result / "findings.csv")][:2] == ["accepted", "rejected"]
    noted, *others = sorted(table(result / "reviewed.csv"), key=lambda row: row["source"])
    assert (noted["size_mm"], noted["site"], noted["histology"]) == ("7.0", "caecum", "tubular adenoma")
    assert [row["verdict"] for row in others] == ["rejected", "accepted", "undecided", "undecided"]
    clip, empty = table(result / "procedures.csv")
    assert [float(clip[name]) for name in ("accepted", "rejected", "withdrawal_s", "boston")] == [
        2,
        1,
        4.5,
        8,
    ]
    assert empty["accepted"] == "0"
    report = (result / "report.html").read_text(encoding="utf-8")
    assert all(words in report for words in ("7 mm", "tubular adenoma", "added in review", "Disputed"))


def test_only_a_persons_word_makes_a_negative_and_a_wrong_outline_is_never_exported(client, tmp_path):
    path = client.path
    edit(client, path, findings={1: {"verdict": "wrong_outline"}, 2: {"verdict": "not_polyp"}})
    edit(client, path, STILLS, 1, findings={1: {"verdict": "duplicate"}, 2: {"verdict": "not_polyp"}})
    edit(client, path, EMPTY, nothing_found="confirmed")
    assert client.get(f"{path}/annotations.zip").status_code == 409
    assert edit(client, path, holds_polyp={contents(client, path)["findings"][0]["moment"]: False}).is_error

    edit(client, path, STILLS, 1, findings={1: {"verdict": "accepted"}, 2: {"verdict": "not_polyp"}})
    edit(client, path, EMPTY, holds_polyp={300: False}).raise_for_status()
    truth = masks(client, path, tmp_path)
    assert truth.keys() == {"two", "at-00000300ms"} and not truth["at-00000300ms"].any()
    assert sorted(truth["two"][[80, 170], [150, 250]]) == [0, 1]


def test_a_drawn_outline_is_exported_on_its_own_frame_under_its_own_label(client, tmp_path):
    mended = {"verdict": "accepted", "label": "Adenoma", "outlines": {500: square(150, 60, 10)}}
    edit(client, client.path, findings={2: mended, 3: added(900, square(280, 200, 10))}).raise_for_status()
    dataset = imported(client, client.path, tmp_path)
    read = {sample.image.stem: sample.read() for sample in dataset.samples}
    rgb, mask = read["at-00000500ms"]
    assert dataset.labels.names == ("background", "polyp", "Adenoma")
    assert (mask == 2).sum() == 21 * 21 and mask[120, 175] == IGNORE  # Finding 1 is still undecided.
    assert np.flatnonzero(rgb[120, :, 1] > 140)[[0, -1]] == pytest.approx([145, 205], abs=1)
    assert (read["at-00000900ms"][1] == 1).sum() == 21 * 21


def test_the_page_sees_the_whole_view_while_files_pass_the_gate(client, tmp_path, monkeypatch):
    def upper_half_blanked(frame, view):
        return Gated(frame, view, view.mask * (np.arange(240) >= 120)[:, None].astype(np.uint8))

    for module in ("annotations", "lesions.opened"):
        monkeypatch.setattr(f"mucosa.viewer.review.{module}.gate", upper_half_blanked)
    edit(client, client.path, EMPTY, findings={1: added(200, square(200, 120, 20))}).raise_for_status()
    assert picture(client, client.path, EMPTY, at=0.2)["rgb"][60, 120, 0] > 100
    [(rgb, mask)] = [sample.read() for sample in imported(client, client.path, tmp_path).samples]
    assert rgb[:110].max() < 20 and rgb[:, : BORDER - 16].max() < 20
    assert mask[[60, 110, 130, 200], 200].tolist() == [IGNORE, IGNORE, 1, 0]
    assert np.asarray(Image.open(next(tmp_path.glob("study/result/review/*/*.jpg"))))[:100].max() < 20


def test_merged_findings_count_once_and_a_split_one_twice(client):
    path = client.path
    own = contents(client, path)["findings"][0]
    moment = 900 if own["best"] < 0.6 else 200
    part = added(moment, square(180, 120, 30), split_from=1)
    edit(client, path, findings={1: {"verdict": "accepted"}, 3: part}).raise_for_status()
    rows = {row["number"]: row for row in contents(client, path)["findings"] if row["track"] == CLIP}
    first, second = sorted([rows[1], rows[3]], key=lambda row: row["start"])
    assert (first["start"], second["end"]) == (own["start"], own["end"])
    assert 0 < second["start"] - first["end"] < 0.01 and rows[1]["id"] == own["id"]
    assert "2 polyps accepted" in contents(client, path)["headline"]

    edit(client, path, findings={1: {"verdict": "accepted"}, 2: {"merged_into": 1}}).raise_for_status()
    assert "1 polyp accepted" in contents(client, path)["headline"]
    assert "merged with 2" in client.get(f"{path}/report.html").text
    for findings in ({1: {"merged_into": 1}}, {1: {"merged_into": 7}}, {7: {"verdict": "accepted"}}):
        assert edit(client, path, findings=findings).status_code == 400
    assert "must end after" in edit(client, path, marks={"caecum_s": 3, "withdrawal_end_s": 2}).text


def test_neither_a_second_tab_nor_a_second_server_overwrites_a_decision(client, start, result, tmp_path):
    blank = edits_of(client, client.path)
    stale = {"before": blank, "edits": blank | {"findings": {2: {"verdict": "accepted"}}}}
    with start(result, output=tmp_path / "other") as other:
        decide(client, client.path, rejected=[0])
        for each in (client, other):
            assert each.put(f"{in_place(each)}/tracks/0/edits", json=stale).status_code == 409
        assert [row["decision"] for row in other.get(f"{in_place(other)}/changes").json()["rows"]] == [
            "rejected",
            None,
        ]


def test_reports_catch_up_after_a_kill_and_a_table_that_the_user_has_edited_stays(
    client, start, result, tmp_path
):
    (result / "procedures.csv").write_text("the user's own")
    decide(client, client.path, accepted=[0])
    killed = tmp_path / "killed"
    shutil.copytree(tmp_path / "study", killed, ignore=shutil.ignore_patterns(".partial-*", ".mucosa-lock"))
    with start(killed / "result", output=tmp_path / "other"):
        pass
    assert table(killed / "result/findings.csv")[0]["verdict"] == "accepted"
    client.get(f"{client.path}/report.html").raise_for_status()
    assert "procedures.csv was edited" in contents(client, client.path)["warnings"][0]
    assert (result / "procedures.csv").read_text() == "the user's own"


def test_a_box_becomes_an_outline_and_a_brush_mends_it(client):
    def outline(box):
        return client.post(f"{client.path}/tracks/{STILLS}/outline", json={"at": 1, "box": box})

    [disc] = outline([112, 45, 75, 72]).json()["polygons"]
    assert np.hypot(*(np.array(disc) - (150, 80)).T) == pytest.approx(30, abs=1.5)
    assert outline([100, 180, 40, 30]).json()["is_seen"] is False
    assert outline([300, 0, 40, 30]).status_code == 400
    cut = {
        "polygons": [disc],
        "points": [[140, 0], [140, 200]],
        "radius": 3,
        "erases": True,
        "size": [320, 240],
    }
    larger, smaller = client.post("/api/strokes", json=cut).json()["polygons"]
    assert min(x for x, _ in larger) > 142 and max(x for x, _ in smaller) < 138


def test_a_result_whose_sources_have_gone_says_so_and_finds_them_again(start, result, segmented, tmp_path):
    origins = json.loads((result / "private/sources.json").read_text())
    origins["paths"] = {stem: str(tmp_path / "gone" / stem) for stem in origins["paths"]}
    (result / "private/sources.json").write_text(json.dumps(origins))
    with start(result) as client:
        path = in_place(client)
        listed = contents(client, path)
        assert "4 sources are not at hand" in listed["warnings"][0]
        assert picture(client, path, at=listed["findings"][0]["best"])["can_draw"]
        assert not picture(client, path, at=3)["can_draw"] and not picture(client, path, STILLS)["can_draw"]
    with start(result, sources=segmented / "recordings") as client:
        assert picture(client, path, at=3)["can_draw"] and not contents(client, path)["warnings"]


def test_another_file_under_a_sources_name_is_not_shown_as_that_source(start, result):
    Image.fromarray(monitor((200, 120, 25))).save(result.parent / "recordings/none.png")
    shutil.copyfile(result.parent / "recordings/empty.mp4", result.parent / "recordings/clip.mp4")
    with start(result) as client:
        path = in_place(client)
        assert not picture(client, path, at=0.5)["can_draw"] and not picture(client, path, STILLS)["can_draw"]
        assert picture(client, path, STILLS, at=1)["can_draw"]


def test_a_result_that_grows_while_it_is_open_is_opened_anew(client, result, models):
    decide(client, client.path, accepted=[0])
    client.get(f"{client.path}/report.html").raise_for_status()
    earlier = contents(client, client.path)
    Image.fromarray(monitor()).save(result.parent / "recordings/more.png")
    mucosa.segment(result.parent / "recordings", result, model=models["model"])
    later = contents(client, client.path)
    assert len(later["findings"]) == len(earlier["findings"]) + 1 and later["findings"][0]["decision"]
    change = {"opening": earlier["opening"], "before": {}, "edits": {"nothing_found": "confirmed"}}
    assert client.put(f"{client.path}/tracks/{EMPTY}/edits", json=change).status_code == 409


def test_a_painted_capsule_frame_changes_the_scores_and_unpainting_restores_them(start, models, tmp_path):
    studies = [write_study(tmp_path / name, [frame(floats=0.6), frame(floats=0.6)]) for name in "ab"]
    mucosa.score(studies, result := tmp_path / "result", model=models["capsule_model"])

    def scores(client):
        rows = csv.DictReader(client.get(f"{path}/files/result/studies.csv").text.splitlines())
        return [float(row["score"]) for row in rows]

    with start(result) as client:
        path = in_place(client)
        runs, opening = picture(client, path, 1, at=1)["mask"], contents(client, path)["opening"]
        clean = np.where(np.repeat(runs[::2], runs[1::2]) == IGNORE, IGNORE, 0)
        assert edit(client, path, 1, 1, painted=[0, 5]).status_code == 400
        edit(client, path, 1, 1, painted=runs_of(clean), verdict="accepted").raise_for_status()
        assert scores(client) == pytest.approx([0.4, 0.7], abs=0.02)
        listed = contents(client, path)
        assert listed["opening"] == opening and listed["findings"][1]["detail"] == "70% clean · 2 frames"
        assert list(result.glob("studies/b/review/**/*.marked.jpg"))
        assert set(np.unique(masks(client, path, tmp_path)["b_000001"])) == {0, IGNORE}
        edit(client, path, 1, 1, painted=None, verdict=None).raise_for_status()
        assert scores(client) == pytest.approx([0.4, 0.4], abs=0.02)
    assert not list(result.glob("studies/b/review/*"))


def test_another_study_under_the_same_file_names_is_not_shown_as_the_scored_one(start, models, tmp_path):
    study = write_study(tmp_path / "export", [frame(floats=0.6)] * 2)
    mucosa.score(study, result := tmp_path / "result", model=models["capsule_model"])
    shutil.rmtree(study)
    write_study(study, [frame(dark=0.3)] * 2)
    with start(result) as client:
        assert "files have changed" in client.get(f"{in_place(client)}/tracks/0/picture?at=0").text


def test_reviews_of_format_1_open_whole_and_their_rejections_make_no_negative(start, tmp_path):
    output = shutil.copytree(STORED / "reviews", tmp_path / "out")
    old = {
        folder.name: json.loads((folder / "contents.json").read_text("utf-8")) for folder in output.iterdir()
    }
    decided = {name: json.loads((output / name / "review.json").read_text())["decisions"] for name in old}
    for _ in range(2):
        with start(None) as client:
            for review in client.get("/api/reviews").json()["reviews"]:
                path, items = f"/api/reviews/{review['id']}", old[review["id"]]["findings"]
                rows = contents(client, path)["findings"]
                assert [(row["id"], row["best"], row["box"]) for row in rows] == [
                    (item["id"], item["best"], item["box"]) for item in items
                ]
                assert {str(r["id"]): r["decision"] for r in rows if r["decision"]} == decided[review["id"]]
                assert review["decided"] == len(decided[review["id"]])
                for row in rows:
                    assert picture(client, path, row["track"], at=row["best"])["can_draw"]
                    client.get(f"{path}/findings/{row['id']}.jpg?size=160").raise_for_status()
                client.get(f"{path}/report.html").raise_for_status()
    with start(None) as client:
        truth = masks(client, "/api/reviews/2027-01-02_18-20-20_polyps", tmp_path)
    assert truth.keys() == {"frame-000001", "none", "two"} and not truth["none"].any()
    assert truth["two"][[80, 170], [150, 250]].tolist() == [1, IGNORE]
    assert len(list(output.glob("*/private/upload/**/*.*"))) == 6 and not list(
        output.glob("*/snapshots/*.png")
    )


def test_results_of_format_1_are_reviewed_in_place(start, tmp_path):
    for name, sources in [("segment", "recordings"), ("cohort", "studies")]:
        for decision in (None, "accepted"):
            result = tmp_path / name
            if not decision:
                shutil.copytree(STORED / name, result)
            with start(result, sources=STORED / sources) as client:
                path = in_place(client)
                first = contents(client, path)["findings"][0]
                assert first["decision"] == decision and picture(client, path, at=first["best"])["can_draw"]
                decide(client, path, accepted=[0])
                client.get(f"{path}/report.html").raise_for_status()


def test_a_folder_that_is_no_result_is_refused_by_name(cli, tmp_path):
    for path in (tmp_path, tmp_path / "missing"):
        refused = cli("review", path, "-o", tmp_path / "out", "--port", "0")
        assert refused.exit_code and f"{path}: not an output folder" in refused.output


def test_two_reviews_run_side_by_side_from_one_folder(start, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = shutil.copytree(result, tmp_path / "other")
    with start(result, output="mucosa-viewer") as first, start(other, output="mucosa-viewer") as second:
        assert [each.served.output.name for each in (first, second)] == ["mucosa-viewer", "mucosa-viewer-2"]
        assert contents(second, in_place(second))["findings"]
        with pytest.raises(InputError, match="another mucosa command"), start(None, output="mucosa-viewer"):
            pass
    assert not list(tmp_path.glob("mucosa-viewer*"))
