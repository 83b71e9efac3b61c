"""Users' names reach every report and table as text: no markup in HTML, no formula in a spreadsheet."""

import csv
import html
import os
import subprocess
import sys

import pytest
from annotated import labelme, save, shape, write
from capsule_frames import frame, write_study
from lesion_clips import monitor, write_clip
from tiny_models import colour_model

import mucosa
from mucosa.core.files import read_json, write_json
from mucosa.core.labels import CAPSULE, LabelSet
from mucosa.core.tables.table import write_csv

NAME = "=1+1 <mark>\"'&$\\frac$" if os.name == "posix" else "=1+1 &mark;$"
FILE = NAME.replace("\\", "")
COMMANDS = {
    "segment": ["segment", "media", "--model", "lesions"],
    "score": ["score", f"studies/{FILE}", "--model", "soiling"],
    "cohort": ["score", "studies", "--each", "--model", "soiling"],
    "sample": ["sample", f"studies/{FILE}", "--model", "soiling"],
    "import": ["import", f"./{FILE}"],
    "evaluate": ["evaluate", "dataset", "--model", "lesions", "--against", "lesions", "--split", "all"],
    "evaluate video": ["evaluate", "polyps.csv", "--predictions", "found"],
    "rank": ["rank", "table.csv", "--higher", NAME],
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    for model, labels in (("lesions", LabelSet(("background", NAME))), ("soiling", CAPSULE)):
        card = colour_model(folder / model, labels) / "card.json"
        write_json(card, read_json(card) | {"name": NAME, "description": NAME, "limits": [NAME]})
    save(folder / "media" / f"{FILE}.png", monitor((170, 120, 30)))
    write_clip(folder / "media" / f"{FILE}.mp4", 10, lesion_in=range(10))
    write(folder / "media" / f"{FILE} broken.png", "")
    study = write_study(folder / "studies" / FILE, [frame(size=96), frame(0.2, 0.4, size=96)])
    (study / "1.png").rename(study / f"{FILE}.png")
    write(folder / "studies" / f"{FILE} broken" / "1.png", "")
    for number in range(4):
        labelme(folder / FILE, f"{FILE}{number}", [shape(NAME)])
    rows = [{"image": f"{FILE}{n}", "patient": f"{NAME}{n}", NAME: f"{NAME}{n % 2}"} for n in range(4)]
    write_csv(folder / FILE / "samples.csv", list(rows[0]), rows)
    rows = [{"name": f"{NAME}{n}", "iou": 0.5 + n / 10, NAME: 3 - n} for n in range(3)]
    write_csv(folder / "table.csv", list(rows[0]), rows)
    row = {"source": FILE, "polyp": NAME, "start_s": 0, "end_s": 0.3}
    write_csv(folder / "polyps.csv", list(row), [row])
    mucosa.import_dataset(folder / FILE, folder / "dataset")
    mucosa.segment(folder / "media", folder / "found", model=folder / "lesions")
    return folder


def is_formula(cell):
    return cell.startswith(("=", "+", "@")) or (cell.startswith("-") and not cell[1:2].isdigit())


@pytest.mark.parametrize("command", COMMANDS)
def test_names_stay_text(command, inputs, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(inputs)
    result = cli(*COMMANDS[command], "-o", tmp_path)
    assert result.exit_code < 2, result.stderr
    tables = [path.read_text(encoding="utf-8").splitlines() for path in tmp_path.rglob("*.csv")]
    cells = [cell for table in tables for row in csv.reader(table) for cell in row]
    assert any("=1+1" in cell for cell in cells) and not list(filter(is_formula, cells))
    for page in (path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.html")):
        assert "<mark>" not in page and NAME[:11] in html.unescape(page)


def test_a_console_that_lacks_a_names_letters_still_gets_the_result(tmp_path):
    write(tmp_path / "table.csv", "name,iou,fps\n胃,0.8,20\nb,0.7,40\n")
    command = [sys.executable, "-m", "mucosa", "rank", tmp_path / "table.csv"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert done.returncode == 0 and b"\\u80c3" in done.stdout
