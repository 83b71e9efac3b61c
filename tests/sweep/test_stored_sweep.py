"""The sweep in `tests/stored`, as format 1 wrote it from a recipe that extends a built-in one."""

import shutil
from importlib import import_module
from pathlib import Path

import pytest

import mucosa
from mucosa.training import recipe

CANDIDATES = ["light/test_efficientnet", "linknet/test_resnet"]


@pytest.fixture
def stored(tmp_path):
    for name in ("sweep", "dataset", "source"):
        shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1" / name, tmp_path / name)
    shutil.copy(
        Path(__file__).parents[1] / "stored" / "format-1" / "sweep-recipe.toml", tmp_path / "cheap.toml"
    )
    return tmp_path


def test_it_ranks_and_its_winner_runs(stored):
    ranking = mucosa.rank(stored / "sweep", stored / "ranking")
    assert [entry.name for entry in ranking.entries] == ["LinkNet / test_resnet", "Light / test_efficientnet"]
    assert not ranking.skipped
    iou = mucosa.evaluate(stored / "dataset", model=ranking.model, split="val").metrics["miou"]
    assert iou == pytest.approx(ranking.winner.values["iou"], abs=0.02)


def test_it_resumes_after_the_recipe_that_it_extends_was_retuned(stored, monkeypatch):
    built_in = shutil.copytree(recipe.BUILT_IN, stored / "recipes")
    text = (built_in / "yan2023.toml").read_text()
    assert "batch = 4" in text
    (built_in / "yan2023.toml").write_text(text.replace("batch = 4", "batch = 6"))
    monkeypatch.setattr(recipe, "BUILT_IN", built_in)

    job, trained = import_module("mucosa.selection.sweep.sweep"), []
    unfinished = stored / "sweep" / "measurements" / "linknet-test_resnet.json"
    kept = unfinished.rename(stored / "kept.json")

    def finish(trial, candidate):
        trained.append((candidate.name, candidate.recipe["optimiser"]["batch"]))
        kept.rename(unfinished)

    monkeypatch.setattr(job, "_require_training", lambda device: None)
    monkeypatch.setattr(job.Trial, "__call__", finish)
    options = {"candidates": CANDIDATES, "recipe": stored / "cheap.toml", "samples": 12}
    result = mucosa.sweep(stored / "dataset", stored / "sweep", **options)
    assert trained == [("LinkNet / test_resnet", 4)]
    assert [round(row["iou"], 3) for row in result.candidates] == [0.12, 0.669]
    with pytest.raises(mucosa.InputError, match="another recipe or size"):
        mucosa.sweep(stored / "dataset", stored / "sweep", **options, size=96)
