"""A file past a limit is refused by name, within a cap on memory and on CPU time."""

import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib
from base64 import b64encode

import pytest
from annotated import SHAPE, labelme, picture, save, shape, with_masks, write
from tiny_models import colour_model

from mucosa.core.files import MAX_JSON_BYTES
from mucosa.core.tables.sheets import MAX_LINES, MAX_TABLE_BYTES
from mucosa.core.tables.table import MAX_CELLS, MAX_COLUMNS
from mucosa.data.formats.canvas import MAX_POINTS, MAX_SHAPES
from mucosa.data.formats.xml_files import MAX_XML_BYTES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

CAPPED_MUCOSA = """
import json, resource, sys, time
import onnxruntime, openpyxl, psutil
from typer.testing import CliRunner
import mucosa.data.importing.import_dataset
import mucosa.selection.rank, mucosa.polyps.segment, mucosa.training.train
from mucosa.cli.app import app

memory = psutil.Process().memory_info().vms + 300 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
answers = {}
for name, command in json.load(sys.stdin).items():
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 10, resource.RLIM_INFINITY))
    result = CliRunner().invoke(app, [*command, "--json"], catch_exceptions=False)
    answers[name] = json.loads(result.stdout).get("error", "no error")
print(json.dumps(answers))
"""


def zeros(size):
    """A sparse file, which takes no room."""
    return lambda path: os.truncate(write(path, ""), size)


def text(content):
    return lambda path: write(path, content)


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


def png(width, height):
    return lambda path: path.write_bytes(png_claiming(width, height))


def shapes(*each, **fields):
    return lambda path: labelme(path.parent, "a", list(each), **fields)


def coco(segmentation):
    annotation = {"image_id": 1, "category_id": 1, "segmentation": segmentation}
    images, categories = [{"id": 1, "file_name": "a.png"}], [{"id": 1, "name": "polyp"}]
    return text({"images": images, "categories": categories, "annotations": [annotation]})


def unpacking_workbook(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("sheet.xml", "w") as sheet,
    ):
        sheet.writelines([bytes(2**20)] * (MAX_TABLE_BYTES // 2**20 + 1))


def wide_table(columns, rows):
    return text(",".join(f"c{number}" for number in range(columns)) + "\n1" * rows)


IMPORT, SEGMENT, RANK = "import {folder}", "segment {file} --model {model}", "rank {file}"
ENTITIES = '<!DOCTYPE a [<!ENTITY x "xxxxxxxx"><!ENTITY y "&x;&x;&x;&x;">]><annotation>&y;</annotation>'
EMBEDDED = b64encode(png_claiming(9000, 8000)).decode()
CASES = {
    "picture": (SEGMENT, "b.png", png(9000, 8000), "64 million pixels"),
    "vast picture": (SEGMENT, "b.png", png(10**6, 10**6), "64 million pixels"),
    "mask": (IMPORT, "a_mask.png", png(9000, 8000), "64 million pixels"),
    "embedded picture": (IMPORT, "a.json", shapes(imageData=EMBEDDED), "64 million pixels"),
    "JSON size": (IMPORT, "a.json", zeros(MAX_JSON_BYTES + 1), "limit of 512 MB"),
    "JSON depth": (IMPORT, "a.json", text("[" * 10**6), "nested too deeply"),
    "LabelMe points": (IMPORT, "a.json", shapes(shape(points=[[1, 1]] * (MAX_POINTS + 1))), "100000"),
    "shapes": (IMPORT, "a.json", shapes(*[shape()] * (MAX_SHAPES + 1)), "20000"),
    "coordinates": (IMPORT, "a.json", shapes(shape(points=[[1, 1], [1e300, 5]], kind="circle")), "100000"),
    "outline": (IMPORT, "a.json", shapes(shape(points=[[1, 0], [9, 47]] * 25_000)), "2,000,000 pixels"),
    "COCO points": (IMPORT, "all.json", coco([1, 1] * (MAX_POINTS + 1)), "3 to 100,000"),
    "COCO faults": (IMPORT, "all.json", coco([None] * 10**6), "valid number"),
    "run lengths": (IMPORT, "all.json", coco({"size": SHAPE, "counts": [1, 10**12]}), "do not add up"),
    "run-length size": (IMPORT, "all.json", coco({"size": [10**6] * 2, "counts": [10**12]}), "size mismatch"),
    "YOLO points": (IMPORT, "a.txt", text("0" + " 0.5 0.5" * (MAX_POINTS + 1)), "3 to 100,000"),
    "XML size": (IMPORT, "a.xml", zeros(MAX_XML_BYTES + 1), "limit of 64 MB"),
    "XML entities": (IMPORT, "a.xml", text(ENTITIES), "DOCTYPE"),
    "table size": (RANK, "t.csv", zeros(MAX_TABLE_BYTES + 1), "limit of 256 MB"),
    "workbook": (RANK, "t.xlsx", unpacking_workbook, "unpacks to more"),
    "lines": (RANK, "t.csv", wide_table(2, MAX_LINES + 1), "2,000,000 lines"),
    "columns": (RANK, "t.csv", wide_table(MAX_COLUMNS + 1, 1), "1,000 columns"),
    "cells": (RANK, "t.csv", wide_table(MAX_COLUMNS, MAX_CELLS // MAX_COLUMNS + 1), "20,000,000 cells"),
    "recipe": ("train {dataset} --recipe {file}", "r.toml", zeros(2**20 + 1), "limit of 1 MB"),
    "recipe depth": (
        "train {dataset} --recipe {file}",
        "r.toml",
        text("a = " + "[" * 10**5),
        "not valid TOML",
    ),
    "card": ("export {folder}", "card.json", zeros(MAX_JSON_BYTES + 1), "limit of 512 MB"),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    root = tmp_path_factory.mktemp("limits")
    places = {"model": colour_model(root / "model"), "dataset": root / "dataset"}
    commands = {"": ["import", str(with_masks(root / "source", "a")), "-o", str(root / "dataset")]}
    within_the_limit = {"memory": (IMPORT, "a.json", zeros(MAX_JSON_BYTES), "")}
    for number, (name, (command, file, make, _)) in enumerate((CASES | within_the_limit).items()):
        folder = save(root / str(number) / "a.png", picture("a")).parent
        make(folder / file)
        words = [word.format(folder=folder, file=folder / file, **places) for word in command.split()]
        commands[name] = [*words, "-o", str(root / "out")]
    # Each thread's heap would count against the cap, however little of it is used.
    few_threads = {"MALLOC_ARENA_MAX": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    child = subprocess.run(
        [sys.executable, "-c", CAPPED_MUCOSA],
        input=json.dumps(commands),
        env=os.environ | few_threads,
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stderr
    return json.loads(child.stdout)


@pytest.mark.parametrize("name", CASES)
def test_a_file_past_a_limit_is_named_with_the_limit(answers, name):
    _, file, _, cause = CASES[name]
    assert any(file in line and cause in line for line in answers[name].splitlines()), answers[name]


def test_running_out_of_memory_within_the_limits_is_told_plainly(answers):
    assert answers["memory"].startswith("Not enough memory")
