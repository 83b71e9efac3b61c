import csv
import re
import shlex
import textwrap
from pathlib import Path
from unicodedata import normalize

import pytest
from capsule_frames import frame, write_study
from scipy import stats

import mucosa
from mucosa.capsule.stored import read_cohort

GUIDE = (Path(__file__).resolve().parents[2] / "docs" / "compare-preparations.md").read_text(encoding="utf-8")


def block(language):
    return textwrap.dedent(re.search(f"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1])


def test_the_guide_runs_as_written(tmp_path, monkeypatch, cli, model):
    monkeypatch.chdir(tmp_path)
    for number, floats in enumerate((0.1, 0.2, 0.4, 0.55), 1):
        write_study(tmp_path / f"studies/s0{number}", [frame(floats=1), *[frame(floats=floats)] * 2])
    Path("trial.csv").write_text(re.sub(r",\d+,\d+,", ",1,2,", block("csv")))
    result = cli(*shlex.split(block("sh"))[1:], "--model", model)
    assert result.exit_code == 0
    assert "PEG minus clear liquids" in result.stdout and "Agreement with reader" in result.stdout
    rows = list(csv.DictReader(Path("trial/studies.csv").read_text().splitlines()))
    assert [(row["patient"], row["scope"]) for row in rows] == [(f"p{n}", "small bowel") for n in range(1, 5)]
    scores = [float(row["score"]) for row in rows]
    welch = stats.ttest_ind(scores[:2], scores[2:], equal_var=False).confidence_interval()
    written = next(csv.DictReader(Path("trial/differences.csv").read_text().splitlines()))
    assert (float(written["low"]), float(written["high"])) == pytest.approx(tuple(welch), abs=1e-4)
    assert read_cohort("trial").statistics.tables()["differences"][0]["low"] == float(written["low"])
    assert "Compared by preparation" in Path("trial/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("option", "text"), [("bounds", "from,to,arm\nMüller,,,A"), ("table", "arm\nMüller,A")]
)
def test_a_table_keeps_its_columns_for_a_name_from_macos(tmp_path, model, option, text):
    study = write_study(tmp_path / normalize("NFD", "Müller"), [frame()])
    (tmp_path / "t.csv").write_text(f"study,{text}\n", encoding="utf-8")
    columns, [row] = mucosa.score([study], model=model, **{option: tmp_path / "t.csv"}).table()
    assert (columns[-1], row["arm"]) == ("arm", "A")


def test_a_comparison_names_the_studies_that_were_read_in_part(tmp_path, model):
    studies = [write_study(tmp_path / arm / arm, [frame()]) for arm in "ab"]
    (studies[1] / "9.png").write_bytes(b"")
    notes = mucosa.score(studies, model=model, by="folder").statistics.notes
    assert "Counted, though read only in part: b." in notes
