"""`tests/stored` holds folders as each released format wrote them. They are never regenerated."""

import shutil
from pathlib import Path

import pytest

import mucosa
from mucosa.core.files import read_stored
from mucosa.data.dataset import open_dataset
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
