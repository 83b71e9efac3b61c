"""The wheel, unpacked outside the checkout: it runs without torch, and never reaches for the network."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from drawn_datasets import drawn_dataset

ROOT = Path(__file__).resolve().parents[2]
GUARDED_MUCOSA = """
import os, sys

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("network call:", event, arguments, file=sys.stderr, flush=True)
        os._exit(99)

sys.addaudithook(refuse_network)
site, *absent = sys.argv.pop(1).split("|")
sys.path.insert(0, site)
sys.modules.update(dict.fromkeys(absent))
import mucosa.cli.app
assert mucosa.__file__.startswith(site)
mucosa.cli.app.main()
"""
TRAINING_ONLY = ("torch", "torchvision", "timm", "onnx", "safetensors", "distributed", "scipy")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def installed(site, tmp_path):
    """Run a command as a new user would: an empty home folder, and no variable that silences telemetry."""
    (tmp_path / "home").mkdir()
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    environment["HOME"] = environment["USERPROFILE"] = str(tmp_path / "home")

    def run(*arguments, absent=TRAINING_ONLY, status=0):
        command = [sys.executable, "-c", GUARDED_MUCOSA, "|".join([str(site), *absent]), *arguments, "--json"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    return run


def test_bundled_models_fit_in_60_megabytes(site):
    files = [path for kind in ("onnx", "safetensors") for path in (site / "mucosa").rglob(f"*.{kind}")]
    assert 1e6 < sum(path.stat().st_size for path in files) <= 60e6


def test_inference_needs_neither_torch_nor_the_network(installed, tmp_path):
    installed("demo", "-o", "demo")
    assert list((tmp_path / "demo").rglob("*.overlay.mp4")) and list((tmp_path / "demo").rglob("study.json"))
    drawn_dataset(tmp_path)
    assert installed("segment", "source/images", "-o", "out")["frames"] == 24
    assert installed("score", "source/images", "-o", "study")["frames"] == 24
    assert installed("evaluate", "dataset", "--model", "polyp", "--split", "all")["samples"] == 24
    assert {"polyp", "capsule"} <= {card["name"] for card in installed("models")["models"]}
    assert "[train]" in installed("train", "dataset", "-o", "run", status=2)["error"]


def test_a_bundled_model_is_fine_tuned_offline(installed, tmp_path):
    drawn_dataset(tmp_path)
    run = installed("train", "dataset", "-o", "run", "--init", "polyp", "--samples", "32", absent=())
    assert run["training"]["init"] == "polyp"
    assert installed("segment", "source/images", "-o", "out", "--model", "run")["model"] == "run"
