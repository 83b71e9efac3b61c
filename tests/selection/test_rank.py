import csv
import shlex
import subprocess
import sys

import pytest
from openpyxl import Workbook

import mucosa
from mucosa.core.files import write_json
from mucosa.selection.criteria import QUALITY
from mucosa.selection.sweep.folder import Candidate, Measurement, SharedSettings, SweepFolder, SweepInfo

TABLE = """name,iou,params,fps
accurate,0.9,30,12
balanced,0.88,6.5,40
tiny,0.7,1.5,400
poor,0.6,20,10
"""


@pytest.fixture
def table(tmp_path):
    def write(text=TABLE, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def finals(ranking):
    return {entry.name: entry.final for entry in ranking.entries}


def make_sweep(folder, candidates):
    """A sweep's records, from each candidate's rate, scores for each patient, and test score."""
    terms = SharedSettings(dataset="", budget={}, seed=0)
    sweep = SweepFolder(folder, SweepInfo(labels=["background", "polyp"], terms=terms))
    for name, (fps, scores, test) in candidates.items():
        candidate = Candidate(name=name, folder=name, recipe={}, fps=fps)
        sweep.info.members.append(candidate)
        rows = {key: [[score] for score in scores] for key in QUALITY} | {"images": [[1]] * len(scores)}
        measurement = Measurement(
            parameters=1, macs=1, train_samples=1, train_minutes=1, val_by_patient=rows,
            val=dict.fromkeys(QUALITY, sum(scores) / len(scores)), test=dict.fromkeys(QUALITY, test),
        )  # fmt: skip
        write_json(sweep.measurement_path(candidate), measurement.model_dump())
    sweep.save()
    return sweep


def test_all_63_scores_of_the_paper(cli, shared_data):
    result = cli("rank", shared_data / "ranking/yan2023-table6.csv", "--json").json
    with (shared_data / "ranking/yan2023-table6-expected.csv").open() as file:
        expected = {row.pop("model"): row for row in csv.DictReader(file)}
    found = {
        row["name"]: {k: f"{row[k]:.2f}" for k in ("critic", "expert", "final")} for row in result["ranking"]
    }
    assert found == expected
    assert result["ranking"][0]["name"] == "UNet++ / MobileNet v2"
    weights = [0.084, 0.086, 0.171, 0.085, 0.088, 0.134, 0.162, 0.189]
    assert list(result["weights"].values()) == pytest.approx(weights, abs=5e-4)


def test_a_spreadsheets_forms_give_the_same_result(table, tmp_path):
    clean = mucosa.rank(table()).to_json()
    european = "Our models;;;\n\n" + TABLE.replace(",", ";").replace(".", ",").replace("\n", "\n;;;\n")
    european = european.replace("name;iou;params;fps", "MODEL;IoU (%);No. of Parameters (M);FPS")
    assert mucosa.rank(table(european)).to_json() == clean
    book = Workbook()
    for row in csv.reader(TABLE.splitlines()):
        book.active.append([float(cell) if cell[0].isdigit() else cell for cell in row])
    book.save(tmp_path / "table.xlsx")
    assert mucosa.rank(tmp_path / "table.xlsx").to_json() == clean


def test_rows_of_units_and_totals_are_no_candidates(table):
    ranking = mucosa.rank(table(TABLE.replace("fps\n", "fps\n,%,M,Hz\n") + "Total,3.08,58,462\n"))
    assert finals(ranking) == finals(mucosa.rank(table()))
    assert ranking.notes == ["Not used: line 2, line 7."]


def test_the_papers_layout_with_merged_model_cells(table):
    ranking = mucosa.rank(table("Model,Encoder,IoU (%),Final Score\nU-Net,a,1,9\n,b,3,1\nPAN,a,2,5\n"))
    assert list(finals(ranking)) == ["U-Net / b", "PAN / a", "U-Net / a"]


def test_two_candidates_ties_and_a_constant_column(table):
    ranking = mucosa.rank(table("name,iou,f1,fps\nworse,1,1,30\nbetter,2,2,30\n"))
    assert finals(ranking) == pytest.approx({"better": 1, "worse": 0})
    assert ranking.weights["fps"] == 0
    assert any("same fps" in note for note in ranking.notes)
    tied = mucosa.rank(table("name,iou,fps\nb,2,2\nc,1,1\na,2,2\n"))
    assert [(entry.rank, entry.name) for entry in tied.entries] == [(1, "a"), (1, "b"), (3, "c")]
    assert tied.winner.wins["weights"] == 0.5


def test_own_criteria_need_a_direction(table):
    path = table("name,latency,auc,seed\na,10,0.9,1\nb,20,0.8,2\n")
    with pytest.raises(mucosa.InputError, match=r"'latency', 'auc', 'seed'.*--higher"):
        mucosa.rank(path)
    assert finals(mucosa.rank(path, lower="Latency", higher="auc", ignore="seed")) == {"a": 1, "b": 0}


def test_own_weights_typed_or_in_a_table(table):
    path, file = table(), table("Criterion;Weight\nIoU;0,75\nFPS;0,25\n", "weights.csv")
    for weights in ({"iou": 3, "fps": 1}, "IoU=0,75, fps=0,25", "iou=75%;fps=25%", file, str(file)):
        ranking = mucosa.rank(path, weights=weights, blend=0)
        assert ranking.expert_weights == pytest.approx({"iou": 0.75, "params": 0, "fps": 0.25})
        assert finals(ranking)["tiny"] == pytest.approx(0.75 / 3 + 0.25)


def test_an_excluded_candidate_plays_no_part(table):
    ranking = mucosa.rank(table(), require=["FPS >= 12", "params<100"])
    assert ranking.excluded == {"poor": "needs fps >= 12, has 10"}
    assert finals(ranking) == finals(mucosa.rank(table(TABLE[: TABLE.index("poor")])))
    assert list(finals(mucosa.rank(table(), require="fps>100"))) == ["tiny"]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (TABLE.replace("6.5", ""), [], "line 3: params is empty"),
        (TABLE.replace("6.5", "NaN"), [], "line 3: params is 'NaN'"),
        (TABLE.replace("tiny", "poor"), [], "lines 4 and 5 are both named"),
        ("name,iou\n", [], "0 candidates"),
        ("iou,fps\n1,2\n", [], "no column names the candidates"),
        (TABLE, ["--require", "fps>=500"], "they span 10 to 400"),
        (TABLE, ["--require", "fps"], "in quotes"),
        (TABLE, ["--require", "test_iou>0"], "Cannot require"),
        (TABLE, ["--weights", "dice=1"], "the criteria are"),
        (TABLE, ["--weights", "iou=-1"], "0 or more"),
        (TABLE, ["--blend", "nan"], "between 0 and 1"),
    ],
)
def test_faults_are_named_and_nothing_is_written(cli, table, tmp_path, text, options, cause):
    result = cli("rank", table(text), "-o", tmp_path / "out", "--json", *options)
    assert result.exit_code == 2
    assert cause in result.json["error"]
    assert not (tmp_path / "out").exists()


def test_outputs_keep_names_as_text_and_can_be_ranked_again(cli, table, tmp_path):
    path = table(TABLE.replace("balanced", "=<script>"))
    assert cli("rank", path, "-o", tmp_path / "out").exit_code == 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "=&lt;script&gt;" in page and "<script>" not in page and page.count("<svg") == 2
    assert ",'=<script>," in (tmp_path / "out/ranking.csv").read_text(encoding="utf-8")
    assert finals(mucosa.rank(tmp_path / "out/ranking.csv")) == pytest.approx(finals(mucosa.rank(path)))


def test_ranking_a_table_loads_nothing_heavy(table):
    code = "import sys, mucosa; mucosa.rank(*sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, table()], text=True)
    assert not {"torch", "matplotlib", "cv2", "openpyxl"} & set(loaded.split())


def test_a_sweep_ranks_on_validation_and_gives_nothing_for_speed_past_the_target(tmp_path):
    folder = tmp_path / "my sweep"
    make_sweep(
        folder, {"good": (35, [0.8] * 3, 0.1), "fast": (500, [0.7] * 3, 0.9), "slow": (5, [0.5] * 3, 0.5)}
    )
    for source in (folder, folder / "candidates.csv"):
        ranking = mucosa.rank(source)
        assert (ranking.winner.name, ranking.winner.test["iou"]) == ("good", 0.1)
    assert ranking.winner.wins["patients"] == 1
    assert shlex.split(ranking.command)[-2:] == ["--model", str(folder / "runs/good")]
    assert mucosa.rank(folder, target_fps=0).winner.name == "fast"


def test_a_win_that_rests_on_one_patient_is_shown_as_unsure(tmp_path):
    make_sweep(tmp_path, {"lucky": (40, [1, 0.5, 0.5, 0.5], 0), "steady": (40, [0.5, 0.55, 0.55, 0.55], 0)})
    winner = mucosa.rank(tmp_path).winner
    assert winner.name == "lucky"
    assert winner.wins["patients"] == pytest.approx(1 - 0.75**4, abs=0.05)


def test_an_unfinished_sweep_says_what_is_missing(cli, tmp_path):
    sweep = make_sweep(tmp_path, {"a": (40, [0.5], 0), "b": (None, [0.5], 0)})
    assert "speeds are not measured" in cli("rank", tmp_path, "--json").json["error"]
    sweep.measurement_path(sweep.info.members[1]).unlink()
    sweep.save()
    result = cli("rank", tmp_path, "--json")
    assert result.exit_code == 1
    assert result.json["skipped"][0]["source"] == "b"
