from pathlib import Path
from unicodedata import normalize

import numpy as np
import pytest
from scipy import stats

from mucosa.cohorts.design import Design, Request
from mucosa.cohorts.report.section import statistics_section
from mucosa.cohorts.statistics.measures import Measure
from mucosa.cohorts.statistics.summary import Statistics
from mucosa.core.errors import MucosaError
from mucosa.core.tables.table import write_csv

MEASURES = [Measure("score", "Score", "share"), Measure("polyp", "Polyp detection", "rate", "undecided")]
SCORES = {"a1": 0.9, "a2": 0.7, "a3": 0.85, "b1": 0.5, "b2": 0.65, "b3": 0.4}
RECORDS = {name: {"study": name, "score": score} for name, score in SCORES.items()}
PATHS = {name: Path("/exams", name[0], f"{name}.mp4") for name in SCORES}
TABLE = "Study,Arm,Reader\na1,PEG,0.8\na2,peg ,0.75\na3,PEG,0.7\nb1,Water,0.55\nb2,Water,0.5\nb3,Water,0.3\n"


@pytest.fixture
def design(tmp_path):
    def design(text=TABLE, paths=PATHS, earlier=None, **options):
        (tmp_path / "t.csv").write_text(text or "", encoding="utf-8")
        made = Request(text and tmp_path / "t.csv", **options).design("study", paths, MEASURES, earlier)
        return Design.model_validate_json(made.model_dump_json())

    return design


def test_the_users_columns_follow_ours_as_they_were_written(design, tmp_path):
    table = design("Study;BMI change;score;note\na1.mp4;-3;7;=1+1\n").table
    write_csv(tmp_path / "out.csv", *table.joined(["study", "score"], RECORDS))
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[:3] == ["study,score,BMI change,table_score,note", "a1,0.9,-3,7,'=1+1", "a2,0.7,,,"]


def test_our_own_table_with_a_column_added_can_be_given_back(design):
    table = design("study,score,arm\na1,0.9,PEG\n").table
    assert table.joined(["study", "score"], RECORDS)[0] == ["study", "score", "arm"]


def test_an_accented_name_from_macos_finds_its_row(design):
    name = normalize("NFD", "Müller")
    assert design("study,arm\nMüller,A\n", {name: f"{name}.mp4"}, by="arm").groups == {name: "A"}


def test_groups_and_their_difference(design):
    tables = Statistics.of(design(by="arm"), MEASURES, RECORDS).tables()
    first, second = list(SCORES.values())[:3], list(SCORES.values())[3:]
    assert [(row["group"], row["studies"]) for row in tables["groups"]] == [("PEG", 3), ("Water", 3)]
    assert [row["mean"] for row in tables["groups"]] == pytest.approx([np.mean(first), np.mean(second)], 1e-5)
    [row] = tables["differences"]
    welch = stats.ttest_ind(second, first, equal_var=False).confidence_interval()
    assert (row["group"], row["minus"], row["difference"]) == ("Water", "PEG", -0.3)
    assert (row["low"], row["high"]) == pytest.approx(tuple(welch), abs=1e-4)


def test_a_patient_column_pairs_the_studies(design):
    text = "study,arm,Patient_ID\n" + "".join(f"{name},{name[0]},{name[1]}\n" for name in SCORES)
    [row] = Statistics.of(design(text, by="arm"), MEASURES, RECORDS).tables()["differences"]
    paired = stats.ttest_rel(list(SCORES.values())[3:], list(SCORES.values())[:3]).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(tuple(paired), abs=1e-4)


def test_folders_are_groups_without_a_table(design):
    assert design(None, by="folder").groups == {name: name[0] for name in SCORES}


def test_an_undecided_study_does_not_count_but_widens_the_interval(design):
    records = {"a1": {"polyp": True}, "a2": {"polyp": False, "undecided": True}, "a3": {"polyp": False}}
    [row] = Statistics.of(design(by="arm"), MEASURES, records).tables()["groups"]
    low, high = (stats.binomtest(k, 3).proportion_ci(method="wilson") for k in (1, 2))
    assert (row["mean"], row["low"], row["high"]) == pytest.approx((1 / 3, low.low, high.high), abs=1e-6)
    assert row["undecided"] == 1


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("reader", ["0,8", "0,75", "0,7", "NA", "", "0,3"]),
        ("reader", ["80%", "75 %", "70%", "-", "", "30%"]),
        ("reader (%)", ["80", "75", "70", "n/a", "", "30"]),
    ],
)
def test_agreement_with_a_reader(design, heading, cells):
    text = f"study;{heading}\n" + "".join(
        f"{name};{cell}\n" for name, cell in zip(SCORES, cells, strict=True)
    )
    [row] = Statistics.of(design(text, reader=heading), MEASURES, RECORDS).tables()["agreement"]
    ours, theirs = np.array([[0.9, 0.7, 0.85, 0.4], [0.8, 0.75, 0.7, 0.3]])
    bias, sd = np.mean(ours - theirs), stats.tstd(ours - theirs)
    margin = stats.t.ppf(0.975, 3) * sd * np.sqrt(1 / 4 + 1.96**2 / 6)
    expected = {
        "studies": 4,
        "bias": bias,
        "bias_low": stats.ttest_rel(ours, theirs).confidence_interval().low,
        "lower_limit": bias - 1.96 * sd,
        "upper_limit": bias + 1.96 * sd,
        "upper_limit_high": bias + 1.96 * sd + margin,
        "pearson": stats.pearsonr(ours, theirs).statistic,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_whatever_is_left_out_is_named(design):
    made = design("study,arm\na1,PEG\na2,\na3,PEG\nb1,W\nb2,W\nb9,W\n", by="arm")
    assert Statistics.of(made, MEASURES, RECORDS).notes == [
        "t.csv has no row for b3.",
        "Lines of t.csv that name none of the inputs: 7.",
        "Not compared, for want of a value for arm: a2.",
    ]


def test_a_rerun_keeps_what_it_is_not_given_anew(design):
    earlier = design(by="arm", reader="reader")
    assert design(None, earlier=earlier) == design(earlier=earlier) == earlier
    other = design("study,site\n" + "".join(f"{name},x\n" for name in SCORES), earlier=earlier)
    assert (other.by, other.reader) == (None, None)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TABLE, {"by": "site"}, r"no column named site for --by \(it has Arm, Reader\)"),
        (None, {"by": "arm"}, "give that too, with --table"),
        (TABLE + "a1.mp4,Water,0.1\n", {}, "lines 2 and 8 both name a1"),
        ("study,arm\nzz,A\n", {}, "names none of the inputs, such as a1"),
        ("study,arm\na1,\n", {"by": "arm"}, "column arm is empty"),
        ("study,r\na1,80\n", {"reader": "r"}, "line 2: r is '80', not a share from 0 to 1"),
        ("study,r\na1,good\n", {"reader": "r"}, "line 2: r is 'good', not a number"),
        (TABLE, {"reader": "reader", "against": "polyp"}, "one of score"),
        (TABLE, {"against": "score"}, "needs --reader"),
    ],
)
def test_faults_are_named(design, text, options, message):
    with pytest.raises(MucosaError, match=message):
        design(text, **options)


def test_a_name_that_fits_two_studies_is_refused(design):
    with pytest.raises(MucosaError, match="line 2: x fits both a_x and b_x"):
        design("study,arm\nx,A\n", {"a_x": "a/x.mp4", "b_x": "b/x.mp4"})


def test_the_report_plots_every_study_and_keeps_text_as_text(design):
    made = design(TABLE.replace("Water", "<i>水"), by="arm", reader="reader")
    html = statistics_section(Statistics.of(made, MEASURES, RECORDS), "study", "studies")
    assert all(f"<title>{name}: {score:.3f}</title>" in html for name, score in SCORES.items())
    assert "PEG minus &lt;i&gt;水" in html and "<i>" not in html
    assert "Bland-Altman" in html


def test_a_table_of_added_studies_leaves_the_earlier_ones_their_rows(design):
    earlier = design("study,arm,age\na1,PEG,61\nb1,PEG,50\n", by="arm")
    grown = design("study,arm,sex\nb1,NaP,f\nb2,NaP,m\n", earlier=earlier)
    assert grown.groups == {"a1": "PEG", "b1": "NaP", "b2": "NaP"}
    assert [grown.table.text("a1", column) for column in ("age", "sex")] == ["61", ""]
