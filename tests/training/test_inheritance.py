import json
import shutil

import pytest
import torch
from drawn_datasets import drawn_dataset
from tiny_models import LESION, SECOND_LESION, colour_model

import mucosa
from mucosa.core.labels import LabelSet
from mucosa.core.progress import no_progress
from mucosa.data.dataset import open_dataset
from mucosa.runtime.store import find_model
from mucosa.training.inheritance import inherit
from mucosa.training.networks.network import load_network
from mucosa.training.recipe import Export, stored_recipe


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return open_dataset(drawn_dataset(tmp_path_factory.mktemp("data"), patients=4)).samples


@pytest.mark.parametrize(
    ("tuned", "parent", "confirming", "networks"),
    [
        (LESION, LESION, LESION, 2),
        (LESION, SECOND_LESION, SECOND_LESION, 1),
        (SECOND_LESION, LESION, LESION, 3),
    ],
    ids=["all agree", "the parent knows other lesions", "fine-tuning went wrong"],
)
def test_the_parents_networks_stay_where_they_help(tmp_path, samples, tuned, parent, confirming, networks):
    child, origin = (colour_model(tmp_path / n, lesion=c) for n, c in (("child", tuned), ("parent", parent)))
    shutil.copyfile(colour_model(tmp_path / "slow", lesion=confirming) / "model.onnx", origin / "slow.onnx")
    card = json.loads((origin / "card.json").read_text())
    card["companions"] = [{"file": "slow.onnx", "input": {"size": 128}, "weight": 0.4, "confirms": True}]
    (origin / "card.json").write_text(json.dumps(card))
    assert len(inherit(child, origin, samples, Export(), no_progress).graphs) == networks
    shutil.rmtree(origin)
    assert len(list(child.glob("*.onnx"))) == networks
    rgb, truth = samples[0].read()
    assert (mucosa.load(child).segment(rgb).mask != truth).sum() < 0.1 * truth.sum()


def test_other_lesion_classes_start_from_what_the_parent_took_for_a_lesion():
    folder = find_model("polyp-fast")
    pictures = torch.randint(0, 255, (1, 192, 192, 3), generator=torch.Generator().manual_seed(0)).byte()
    before, after = (
        load_network(folder, LabelSet(names), stored_recipe(folder)).eval()(pictures).softmax(1)[:, 0]
        for names in (("background", "polyp"), ("background", "adenoma", "hyperplastic", "serrated"))
    )
    assert torch.allclose(before, after, atol=1e-4)
