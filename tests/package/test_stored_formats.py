"""`tests/stored` holds folders as each released format wrote them. They are never regenerated."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import mucosa
from mucosa.capsule.reports import refresh as refresh_studies
from mucosa.capsule.stored import read_cohort, read_study
from mucosa.core.files import read_stored
from mucosa.data.dataset import open_dataset
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.reports import refresh
from mucosa.polyps.review.edits import Edits, EditsFile, FindingEdit, write_edits
from mucosa.training.run import RunRecord

FORMATS = sorted((Path(__file__).parents[1] / "stored").iterdir())


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_a_stored_dataset_opens_whole_and_keeps_its_splits_when_imported_again(stored):
    before = open_dataset(stored / "dataset")
    assert before.labels.names == ("background", "polyp")
    assert [len(before.split(name)) for name in ("train", "val", "test")] == [2, 2, 2]
    assert all(sample.patient and sample.read()[1].any() for sample in before.samples)
    mucosa.import_dataset(stored / "source", stored / "dataset", patient_pattern=r"^(P\d+)_", seed=7)
    assert open_dataset(stored / "dataset").samples == before.samples


def test_a_stored_run_opens_and_its_model_runs(stored):
    assert read_stored(RunRecord, stored / "run" / "run.json").recipe.network.architecture == "light"
    assert mucosa.evaluate(stored / "dataset", model=stored / "run").metrics["classes"]["polyp"]["dice"] > 0.9


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_a_stored_result_of_segment_opens_whole_and_takes_a_review(stored):
    folder = stored / "segment"
    summary, findings = read_result(folder), rows(folder / "findings.csv")
    written = json.loads((folder / "summary.json").read_text())
    assert summary.to_json() == written
    (video,) = summary.videos
    regions = [outline for still in summary.stills for outline in still.picture.outlines]
    assert all(outline.points for outline in [*regions, *video.pictures[1].outlines])
    regions += [outline for row in summary.rows(video) for outline in row.regions]
    assert sorted(each.area for each in regions) == sorted(
        int(r["area"]) for r in rows(folder / "regions.csv")
    )

    write_edits(folder, video.stem, EditsFile(edits=Edits(findings={1: FindingEdit(verdict="accepted")})))
    assert not refresh(summary)
    assert [row.pop("verdict") for row in rows(folder / "findings.csv")] == ["accepted", "undecided"]
    assert [{name: row[name] for name in findings[0]} for row in rows(folder / "findings.csv")] == findings
    assert (folder / "report.html").read_text(encoding="utf-8").count("<img") == 4
    assert read_result(folder).to_json() == written
    with pytest.raises(mucosa.InputError, match="decisions"):
        mucosa.segment(stored / "recordings", folder, model="polyp-fast")


def test_stored_studies_open_whole_and_stay_so_when_their_reports_are_made_again(stored):
    folder = stored / "cohort"
    table, report = rows(folder / "studies.csv"), folder / "studies/p1/report.html"
    pictures = report.read_text(encoding="utf-8").count("<img")
    for _ in range(2):
        for row, summary in zip(table, read_cohort(folder).studies, strict=True):
            study = read_study(folder / "studies" / row["study"])
            expected = pytest.approx((float(row["score"]), float(row["paper_score"]), int(row["frames"])))
            assert (study.score, study.paper_score, len(study.frames)) == expected
            assert (summary.score, summary.paper_score, summary.frames) == expected
            assert not refresh_studies(study.output)
        assert not refresh_studies(folder)
    assert report.read_text(encoding="utf-8").count("<img") == pictures
    with pytest.raises(mucosa.InputError, match="results of p2"):
        mucosa.score(stored / "studies/p1", folder)
