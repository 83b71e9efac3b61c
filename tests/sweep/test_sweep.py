import csv
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image
from tiny_models import LESION, TISSUE

import mucosa
from mucosa.selection.criteria import QUALITY

pytest.importorskip("torch")

CHEAP = ["light/test_efficientnet", "linknet/test_resnet"]
RECIPE = 'extends = "yan2023"\n[network]\npretrained = false\n[input]\nsize = 64\n[optimiser]\nrate = 0.01\n'


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A dataset of coloured squares, and a recipe that needs no download."""
    folder, random = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    lines = ["image,patient,split"]
    for number, split in enumerate(["train"] * 8 + ["val"] * 3 + ["test"] * 2):
        mask = np.zeros((64, 64), np.uint8)
        x, y = random.integers(4, 32, 2)
        mask[y : y + 28, x : x + 28] = 255
        picture = np.where(mask[..., None], LESION, TISSUE) * random.uniform(0.7, 1, (8, 8, 1)).repeat(
            8, 0
        ).repeat(8, 1)
        for kind, pixels in (("images", picture.astype(np.uint8)), ("masks", mask)):
            (folder / "source" / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / "source" / kind / f"{number}.png")
        lines.append(f"{number}.png,patient {number},{split}")
    (folder / "source/samples.csv").write_text("\n".join(lines))
    mucosa.import_dataset(folder / "source", folder / "dataset")
    (folder / "cheap.toml").write_text(RECIPE)
    return folder / "dataset", folder / "cheap.toml"


def test_a_sweep_from_training_to_the_winners_command(cli, inputs, tmp_path):
    dataset, recipe = inputs
    folder = tmp_path / "sweep"

    def sweep(*options, candidates=CHEAP, samples=12):
        chosen = [word for name in candidates for word in ("-c", name)]
        return cli(
            "sweep",
            dataset,
            "-o",
            folder,
            "--recipe",
            recipe,
            "--samples",
            samples,
            "--json",
            *chosen,
            *options,
        )

    trained = sweep("--stage", "train", candidates=["pan/test_resnet", *CHEAP])
    assert trained.exit_code == 1
    assert [problem["source"] for problem in trained.json["skipped"]] == ["PAN / test_resnet"]
    assert [(row["train_samples"], row["fps"]) for row in trained.json["candidates"]] == [(12, None)] * 2
    models = {path: path.stat().st_mtime_ns for path in folder.rglob("*.onnx")}

    assert "another budget" in sweep(samples=16).json["error"]
    assert "another recipe or size" in sweep("--size", 96).json["error"]
    assert sweep().exit_code == 0
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*.onnx")} == models
    with (folder / "candidates.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert all(float(row[key]) > 0 for row in rows for key in ("params", "gmacs", "fps"))

    ranking = mucosa.rank(folder)
    assert sum(entry.wins["patients"] for entry in ranking.entries) == pytest.approx(1)
    for split, figures in (("val", ranking.winner.values), ("test", ranking.winner.test)):
        evaluated = cli("evaluate", dataset, "--model", ranking.model, "--split", split, "--json").json
        for key in QUALITY:
            assert figures[key] == pytest.approx(evaluated["classes"]["polyp"][key])
    places = {"INPUT": dataset.parent / "source/images/0.png", "OUT": tmp_path / "out"}
    assert cli(*(places.get(word, word) for word in shlex.split(ranking.command)[1:])).exit_code == 0


def test_a_folder_of_the_users_and_an_unknown_candidate_are_refused(inputs, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(mucosa.InputError, match="not a sweep"):
        mucosa.sweep(inputs[0], tmp_path)
    with pytest.raises(mucosa.MucosaError, match="Unknown candidate 'segnet'"):
        mucosa.sweep(inputs[0], tmp_path / "new", candidates="segnet")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def run_caught_midway(workers, is_over):
    """Kill the first worker that is seen training a run with a checkpoint, and return that run."""
    while not is_over():
        for worker in workers:
            worker.suspend()
            locks = [Path(file.path) for file in worker.open_files() if file.path.endswith(".mucosa-lock")]
            if locks and any(locks[0].parent.rglob("checkpoint.safetensors")):
                worker.kill()
                return locks[0].parent
            worker.resume()
        time.sleep(0.05)
    return None


def test_a_cluster_finishes_the_sweep_when_a_worker_is_killed_midway(inputs, tmp_path):
    pytest.importorskip("distributed")
    from loopback_cluster import loopback_cluster

    dataset, recipe = inputs
    folder = tmp_path / "sweep"
    with ThreadPoolExecutor(1) as pool, loopback_cluster(tmp_path / "dask") as (address, processes):
        options = {"candidates": CHEAP, "recipe": recipe, "samples": 160, "scheduler": address}
        job = pool.submit(mucosa.sweep, dataset, folder, **options)
        run = run_caught_midway([psutil.Process(process.pid) for process in processes], job.done)
        assert run is not None, job.result()
        result = job.result(timeout=900)
        assert sum(process.poll() is None for process in processes) == 1
    assert result.skipped == []
    assert [row["train_samples"] for row in result.candidates] == [160, 160]
    assert all(row["fps"] > 0 for row in result.candidates)
    assert mucosa.load(run).card.training["samples_seen"] == 160
    assert max(row["iou"] for row in result.candidates) > 0.5
