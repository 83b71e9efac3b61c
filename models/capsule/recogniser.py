"""Rebuild the small network that tells a capsule's frames from other pictures, and measure it."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import timm
import torch
from devices import as_another_device
from frames import counted_area, other_devices, read_rows, validation_frames
from torch import Tensor, nn

from mucosa.capsule.recognition import GRAPH, INPUT, is_from_capsule
from mucosa.core.frame import Frame, Pixels
from mucosa.core.labels import IGNORE
from mucosa.media.stills import read_image
from mucosa.media.view.capsule import find_capsule_view
from mucosa.phantoms.capsule import capsule_study
from mucosa.runtime.preprocess import network_input
from mucosa.training.graphs.conversion import export_onnx, store_in_8_bits
from mucosa.training.networks.network import Network
from mucosa.training.recipe import NetworkSpec

OTHER_SETS = (
    "kvasir-seg/images", "bkai/images", "polypgen/images", "gastric/JPEGImages", "upper-gi-negatives/images",
    "polypgen-negatives", "more-negatives", "everyday",
)  # fmt: skip
UNSEEN_SETS = ("cvc-colondb/images", "cvc-clinicdb/images")
_FROM_EACH = 110
_WEIGHT_DECAY = 3e-3


class Recogniser(nn.Module):
    """Logistic regression on the mean strength of a frozen encoder's textures."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = timm.create_model(NetworkSpec().encoder, True, features_only=True, out_indices=(2, 3))
        self.head: nn.Module = nn.Identity()

    def forward(self, pictures: Tensor) -> Tensor:
        levels = self.encoder(pictures)
        return self.head(torch.cat([f.mean((2, 3)) for level in levels for f in (level, level.abs())], dim=1))


def spread(files: list[Path], count: int) -> list[Pixels]:
    return [read_image(files[i]) for i in np.unique(np.linspace(0, len(files) - 1, count).astype(int))]


def other_pictures(data: Path) -> Iterable[Pixels]:
    for name in OTHER_SETS:
        rows = read_rows(data / name.split("/")[0] / "samples.csv")
        yield from spread([data / name / row["image"] for row in rows if row["split"] == "train"], _FROM_EACH)


def capsule_pictures(data: Path) -> Iterable[Pixels]:
    rng, names = np.random.default_rng(0), sorted(other_devices(data).keys() - validation_frames(data))
    real = spread([data / name for name in names], 550) + spread(sorted(data.glob("wcebleedgen/*.jpg")), 200)
    yield from real
    for rgb in real[::3]:
        yield as_another_device((rgb, np.where(counted_area(rgb), 0, IGNORE)), rng)[0]
    yield from (rgb // dimming for dimming in (3, 6, 12, 255) for rgb in real[dimming % 50 :: 50])
    yield from (rgb for rgb, _ in capsule_study(30))


def fit_head(features: Tensor, classes: Tensor) -> nn.Linear:
    mean, deviation = features.mean(0), features.std(0)
    torch.manual_seed(0)
    head = nn.Linear(len(mean), 2)
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = nn.functional.cross_entropy(head((features - mean) / deviation), classes)
        (value := value + _WEIGHT_DECAY * head.weight.square().sum()).backward()
        return value

    optimiser.step(loss)
    head.requires_grad_(False)
    head.weight /= deviation
    head.bias -= head.weight @ mean
    return head


def build(data: Path) -> None:
    groups = [
        [network_input(rgb, find_capsule_view(rgb), INPUT) for rgb in pictures]
        for pictures in (other_pictures(data), capsule_pictures(data / "capsule"))
    ]
    network, pictures = Network(Recogniser()).eval(), torch.from_numpy(np.concatenate(groups))
    with torch.no_grad():
        features = torch.cat([network(batch) for batch in pictures.split(16)])
    network.body.head = fit_head(features, (torch.arange(len(features)) >= len(groups[0])).long())
    export_onnx(network, GRAPH, groups[0][:3])
    store_in_8_bits(GRAPH, groups[0][::20] + groups[1][::20])


def measure(data: Path) -> None:
    """On sources and patients that it has not learned from."""
    capsule = data / "capsule"
    rated = [row["image"] for row in read_rows(capsule / "rated.csv") if row["split"] == "val"]
    sets = {name: sorted((data / name).glob("*.jpg")) for name in (*UNSEEN_SETS, "capsule/raw-576")}
    sets["capsule/rated, val"] = [capsule / "rated" / name for name in rated]
    sets["capsule/other-devices, val"] = [capsule / name for name in validation_frames(capsule)]
    for name, files in sets.items():
        answers = [is_from_capsule(Frame(rgb), find_capsule_view(rgb)) for rgb in spread(files, 200)]
        print(f"{name}: {sum(answers)} of {len(answers)} taken for a capsule's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public datasets")
    data = parser.parse_args().data
    build(data)
    measure(data)


if __name__ == "__main__":
    main()
