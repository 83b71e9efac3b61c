"""A sweep that an earlier version stored goes on. Training is left out, so that no torch is needed."""

import json
from importlib import import_module

import pytest
from drawn_datasets import drawn_dataset

import mucosa
from mucosa.core.files import write_json
from mucosa.selection.sweep.folder import Measurement


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """Run a sweep after changing the stored recipe of its first candidate. Returns that recipe afterwards."""
    job, dataset, folder = (
        import_module("mucosa.selection.sweep.sweep"),
        drawn_dataset(tmp_path, 4),
        tmp_path / "sweep",
    )
    sizes = dict.fromkeys(("parameters", "macs", "train_samples", "train_minutes"), 1)

    def pretend(trial, candidate):
        measurement = Measurement(**sizes, val={}, test={}, val_by_patient={})
        write_json(trial.sweep.measurement_path(candidate), measurement.model_dump())
        (folder / "weights.safetensors").touch()

    monkeypatch.setattr(job, "_require_training", lambda device: None)
    monkeypatch.setattr(job.Trial, "__call__", pretend)

    def run(change=None, **options):
        if change:
            stored = json.loads((folder / "sweep.json").read_text())
            change(stored["members"][0]["recipe"])
            write_json(folder / "sweep.json", stored)
        mucosa.sweep(dataset, folder, stage="train", **options)
        return json.loads((folder / "sweep.json").read_text())["members"][0]["recipe"]

    return run


def retune(recipe):
    recipe["optimiser"]["rate"] = 0.123


def test_a_retuned_built_in_recipe_keeps_its_stored_settings(sweep):
    sweep(candidates="default")
    assert sweep(retune, candidates=["default", "light"])["optimiser"]["rate"] == 0.123
    with pytest.raises(mucosa.InputError, match="another recipe or size"):
        sweep(candidates="default", size=96)


def test_a_users_recipe_may_lack_a_new_setting_but_not_change(sweep, tmp_path):
    (mine := tmp_path / "mine.toml").write_text("[input]\nsize = 64\n")
    options = {"candidates": "light", "recipe": mine}
    sweep(**options)
    assert "second_look" not in sweep(lambda recipe: recipe["export"].pop("second_look"), **options)["export"]
    with pytest.raises(mucosa.InputError, match="another recipe or size"):
        sweep(retune, **options)
