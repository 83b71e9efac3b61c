import json
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import timm
import torch
from drawn_datasets import drawn_dataset
from safetensors.torch import load_file, save_file

import mucosa
from mucosa.core.engine import Engine
from mucosa.data.dataset import open_dataset
from mucosa.runtime.card import ModelCard
from mucosa.runtime.preprocess import network_input
from mucosa.training.checkpoint import Position, load_checkpoint
from mucosa.training.model_maker import ModelMaker
from mucosa.training.networks.network import build_network
from mucosa.training.recipe import Budget, load_recipe
from mucosa.training.run import Validation

RECIPE = """
extends = "default"
network = { pretrained = false, frozen_stages = 0 }
input = { size = 64 }
optimiser = { batch = 8, encoder_rate = 3e-3, rate = 5e-3 }
augmentation = { colour = 0.2 }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    (folder / "small.toml").write_text(RECIPE)
    drawn_dataset(folder)
    return folder


def train(folder, output, **options):
    return mucosa.train(
        folder / "dataset", output, **{"recipe": folder / "small.toml", "samples": 16} | options
    )


@pytest.fixture(scope="module")
def run(folder):
    return train(folder, folder / "run", samples=800)


def test_a_run_learns_and_works_at_once_as_a_model(folder, run, cli):
    result = cli("evaluate", folder / "dataset", "--model", run.folder, "--json")
    assert result.json["classes"]["polyp"]["dice"] > 0.75
    assert {path.name for path in run.folder.iterdir()} == {"run.json", "model", "history.csv", "report.html"}
    assert run.card.training["samples_seen"] == 800 and run.card.decision.min_confidence > 0


def test_the_torch_module_matches_the_exported_model(folder, run):
    result = mucosa.load(run).segment(open_dataset(folder / "dataset").samples[0].image)
    picture = network_input(result.frame.rgb, result.view, run.card.input)
    logits = mucosa.torch_module(run)(torch.tensor(picture)[None])[0].detach().numpy()
    assert (logits.argmax(0) == result.logits.argmax(0)).mean() > 0.99


def test_export_packs_a_model_that_names_no_picture(run, tmp_path, cli):
    assert cli("export", run.folder, "-o", tmp_path / "ward", "--json").json["megabytes"] < 6
    assert cli("models", tmp_path / "ward", "--json").json["models"][0]["name"] == "ward"
    assert "P1_" not in (tmp_path / "ward" / "card.json").read_text()
    assert mucosa.load(tmp_path / "ward").decision == run.card.decision


def test_a_card_holds_counts_and_credits_and_no_local_name(folder, run, tmp_path):
    first = mucosa.export(run, tmp_path / "Doe_Jane", credit="Ward 3", terms="research")
    recipe = shutil.copyfile(folder / "small.toml", tmp_path / "Doe_Jane.toml")
    tuned = train(folder, tmp_path / "Doe_Jane_run", init=first, recipe=recipe)
    card = mucosa.export(tuned, tmp_path / "ward").card
    learned = len(open_dataset(folder / "dataset").split("train"))
    assert [(each.authors, each.samples) for each in card.training_data] == [
        ("Ward 3", learned),
        ("", learned),
    ]
    assert not re.search("Doe|source|small.toml", card.model_dump_json(exclude={"training_pictures"}))
    assert card.metrics["validation"]["samples"] == len(open_dataset(folder / "dataset").split("val"))


def test_a_finished_run_is_kept_and_another_is_refused(folder, run):
    assert train(folder, run.folder, samples=800).card == run.card
    with pytest.raises(mucosa.InputError, match="another seed"):
        train(folder, run.folder, samples=800, seed=1)
    with pytest.raises(mucosa.InputError, match="not a training run"):
        train(folder, folder / "source")


def test_a_run_outlives_a_change_to_the_recipe_and_model_that_it_named(folder, tmp_path):
    run = mucosa.train(folder / "dataset", tmp_path, init="polyp", samples=16)
    record = json.loads((tmp_path / "run.json").read_text())
    record["init"], record["recipe"]["loss"]["presence"] = "polyp 0123456789abcdef", 0.77
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert mucosa.train(folder / "dataset", tmp_path, init="polyp", samples=16).card == run.card
    assert run.card.decision.second_look == mucosa.load("polyp").decision.second_look
    with pytest.raises(mucosa.InputError, match="another recipe"):
        mucosa.train(folder / "dataset", tmp_path, init="polyp", samples=32)


def test_the_best_or_the_last_check_is_kept():
    shared = {"seconds": 1, "train_loss": None, "val_loss": 1, "false_alarm_rate": None}
    position = Position(
        history=[Validation(samples=n, val_dice=d, **shared) for n, d in enumerate([0.5, 0.9, 0.8])]
    )
    assert [position.kept(Budget(keep=keep)).samples for keep in ("best", "last")] == [1, 2]


def test_the_seed_fixes_the_weights(folder, tmp_path):
    first, again = (
        load_file(train(folder, tmp_path / name).folder / "model/weights.safetensors") for name in "ab"
    )
    assert all(torch.equal(first[name], again[name]) for name in first)


def test_fine_tuning_starts_from_the_model_and_may_change_the_labels(folder, run, tmp_path):
    tuned = mucosa.train(folder / "dataset", tmp_path / "tuned", init=run, teacher=run, minutes=0.01)
    start = tuned.card.training["history"][0]
    assert start["samples"] == 0 and start["val_dice"] > 0.7
    assert (tuned.card.training["init"], tuned.card.input.size) == ("a local model", 64)
    other = drawn_dataset(tmp_path, labels=["background", "ulcer"])
    assert mucosa.train(other, tmp_path / "ulcer", init=run, samples=16).card.labels == [
        "background",
        "ulcer",
    ]


@pytest.mark.parametrize(("allowed", "bits"), [(0.05, 8), (-1, 32)])
def test_eight_bit_computation_is_kept_only_if_it_holds_up(folder, run, tmp_path, monkeypatch, allowed, bits):
    monkeypatch.setattr("mucosa.training.graphs.quantise._MOST_DICE_LOST", allowed)
    recipe = load_recipe(folder / "small.toml").changed(export={"compute_bits": 8})
    fast = train(folder, tmp_path, recipe=recipe, init=run)
    assert fast.card.training["compute_bits"] == bits
    assert (b"QuantizeLinear" in (tmp_path / "model/model.onnx").read_bytes()) == (bits == 8)
    assert mucosa.evaluate(folder / "dataset", model=fast).metrics["classes"]["polyp"]["dice"] > 0.7


def test_a_killed_run_goes_on_from_its_checkpoint(folder, tmp_path):
    options = ["--recipe", folder / "small.toml", "--samples", "480"]
    process = subprocess.Popen(
        [sys.executable, "-m", "mucosa", "train", folder / "dataset", "-o", tmp_path, *options]
    )
    checkpoint = tmp_path / "model.unfinished" / "checkpoint.safetensors"
    while not checkpoint.exists() and process.poll() is None:
        time.sleep(0.02)
    process.kill()
    process.wait()
    with pytest.raises(mucosa.InputError, match="no model yet"):
        mucosa.load(tmp_path)
    before = [validation.model_dump() for validation in load_checkpoint(checkpoint)[0].history]
    training = train(folder, tmp_path, samples=480).card.training
    assert training["history"][: len(before)] == before and training["samples_seen"] == 480
    assert training["history"][-1]["val_dice"] > 0.6


def test_folds_predict_every_sample_without_having_seen_its_patient(folder, tmp_path, cli, monkeypatch):
    seen, make = [], ModelMaker.make

    def recording(self, learning, checking, *rest):
        seen.append([*learning, *checking])
        make(self, learning, checking, *rest)

    monkeypatch.setattr(ModelMaker, "make", recording)
    train(folder, tmp_path, folds=2)
    samples = open_dataset(folder / "dataset").samples
    assert not {sample.patient for sample in seen[0]} & {sample.patient for sample in seen[1]}
    assert all(sample.split != "test" for used in seen for sample in used)
    assert {path.stem for path in (tmp_path / "predictions").iterdir()} == {sample.id for sample in samples}
    assert cli("evaluate", folder / "dataset", "--model", tmp_path, "--json").json["samples"] == len(samples)


def test_an_encoder_can_come_from_a_local_file(tmp_path):
    spec = load_recipe("default").network
    weights = timm.create_model(spec.encoder).state_dict()
    save_file(weights, tmp_path / "encoder.safetensors")
    encoder = build_network(spec, 2, 64, tmp_path / "encoder.safetensors").body.encoder
    assert torch.equal(encoder.conv_stem.weight, weights["conv_stem.weight"])
    assert not encoder.conv_stem.weight.requires_grad and encoder.blocks[1][0].conv.weight.requires_grad
    save_file({"other": torch.zeros(1)}, tmp_path / "wrong.safetensors")
    with pytest.raises(mucosa.InputError, match=r"wrong\.safetensors: does not hold weights"):
        build_network(spec, 2, 64, tmp_path / "wrong.safetensors")


def test_a_transformer_is_fine_tuned_at_another_size_and_computes_in_8_bits(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("mucosa.training.graphs.quantise._MOST_DICE_LOST", 1)
    recipe = load_recipe("polyp-accurate").changed(network={"pretrained": False}, input={"size": 42})
    save_file(build_network(recipe.network, 2, 42).state_dict(), tmp_path / "weights.safetensors")
    card = ModelCard(
        name="small", labels=["background", "polyp"], input=recipe.input, recipe=recipe.model_dump()
    )
    (tmp_path / "card.json").write_text(card.model_dump_json())
    (tmp_path / "model.onnx").touch()
    larger = train(
        folder, tmp_path / "run", recipe=recipe.changed(input={"size": 56}), init=tmp_path, samples=8
    )
    assert larger.card.training["compute_bits"] == 8 and not larger.card.companions
    assert (larger.folder / "model/model.onnx").stat().st_size < 24e6
    engine = Engine(larger.folder / "model/model.onnx", "cpu", 1)
    assert [engine(np.zeros((side, side, 3), np.uint8)).shape for side in (56, 42)] == [
        (2, 16, 16),
        (2, 12, 12),
    ]


def test_bad_requests_fail_with_a_message(folder, tmp_path, cli):
    for options, cause in [
        (["--recipe", "nope"], "built-in"),
        (["--minutes", "0"], "minutes"),
        (["--folds", "1"], "2 folds"),
    ]:
        result = cli("train", folder / "dataset", "-o", tmp_path / "run", *options, "--json")
        assert result.exit_code == 2 and cause in result.json["error"]
