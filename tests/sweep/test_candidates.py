"""The contract that every candidate network meets, and the papers' recipes."""

import numpy as np
import pytest

import mucosa
from mucosa.core.files import write_json
from mucosa.core.labels import CAPSULE, CAPSULE_TWO_CLASS, POLYP
from mucosa.runtime.card import CARD_FILE, ONNX_FILE, ModelCard
from mucosa.selection.sweep.candidates import DEFAULT_CANDIDATES, candidates_for
from mucosa.training.recipe import Recipe, load_recipe

torch = pytest.importorskip("torch")

YAN = load_recipe("yan2023")
JU = {"ju2022-deeplabv3": CAPSULE, "ju2022-fcn": CAPSULE_TWO_CLASS, "ju2022-unet": CAPSULE}
# The smallest that PAN takes, and one that halves unevenly, as 572 does.
SIZES = {"pan": 128, "ju-unet": 44}


def recipe_of(name):
    (candidate,) = candidates_for([name], YAN, None)
    return Recipe.model_validate(candidate.recipe)


@pytest.mark.parametrize(
    "candidate", candidates_for([*DEFAULT_CANDIDATES, *JU], YAN, None), ids=lambda candidate: candidate.folder
)
def test_a_candidate_builds_steps_exports_and_runs(candidate, tmp_path):
    from mucosa.training.graphs.conversion import export_onnx
    from mucosa.training.losses import Objective
    from mucosa.training.networks.network import build_network

    labels, size = JU.get(candidate.name, POLYP), SIZES.get(candidate.recipe["network"]["architecture"], 64)
    recipe = Recipe.model_validate(candidate.recipe).changed(
        network={"pretrained": False}, input={"size": size}
    )
    torch.manual_seed(0)
    network = build_network(recipe.network, len(labels), size).train()
    pictures = torch.randint(256, (2, size, size, 3), dtype=torch.uint8)
    targets = torch.nn.functional.one_hot(pictures[..., 0].long() % len(labels)).permute(0, 3, 1, 2) * 255
    first_layer = next(network.parameters())
    before = first_layer.detach().clone()
    Objective(recipe.loss, labels, np.ones(len(labels)))(network(pictures), targets).mean().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
    torch.optim.SGD(network.parameters(), lr=0.01).step()
    assert not torch.equal(first_layer, before)
    network.zero_grad()

    export_onnx(network, tmp_path / ONNX_FILE, [pictures[0].numpy()])  # Raises unless it agrees with torch.
    card = ModelCard(name=candidate.name, labels=list(labels.names), input=recipe.input)
    write_json(tmp_path / CARD_FILE, card.model_dump())
    result = mucosa.load(tmp_path).segment(np.full((90, 120, 3), 150, np.uint8))
    (tmp_path / ONNX_FILE).unlink()  # Together they would fill gigabytes.
    assert result.mask.shape == (90, 120)
    assert len(result.logits) == len(labels) and np.isfinite(result.logits).all()


@pytest.mark.parametrize(
    ("candidate", "millions", "gmacs"), [("U-Net / ResNet50", 32.52, 10.7), ("UNet++/resnet50", 48.99, 57.54)]
)
def test_parameters_and_macs_agree_with_the_papers_table(candidate, millions, gmacs):
    from mucosa.training.networks.complexity import complexity

    parameters, macs = complexity(recipe_of(candidate), 2)
    assert round(parameters / 1e6, 2) == millions
    assert macs / 1e9 == pytest.approx(gmacs, rel=0.01)


@pytest.mark.parametrize(
    ("candidate", "size", "cause"),
    [("pan/resnet18", 64, "128 or more"), ("unet/resnet18", 100, "divides by 32"), ("unet/nope", 64, "timm")],
)
def test_an_impossible_network_says_why(candidate, size, cause):
    from mucosa.training.networks.complexity import complexity

    with pytest.raises(mucosa.MucosaError, match=cause):
        complexity(recipe_of(candidate).changed(input={"size": size}), 2)


def test_the_default_sweep_is_the_papers_table_and_our_network(shared_data):
    lines = (shared_data / "ranking/yan2023-table6.csv").read_text().splitlines()[1:]
    names = [candidate.name for candidate in candidates_for(DEFAULT_CANDIDATES, YAN, None)]
    assert names == [*(line.split(",")[0] for line in lines), "Light / mobilenetv4_conv_small"]


def test_a_candidate_with_its_own_recipe_gets_the_shared_budget():
    recipe = recipe_of("ju2022-fcn")
    assert (recipe.input.size, recipe.optimiser.batch, recipe.budget) == (512, 64, YAN.budget)
