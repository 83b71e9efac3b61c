"""Rebuild the network by which the tracker tells lesions apart. It takes a minute, and no gradient step.

The early stages of an ImageNet encoder describe a close-up. A linear discriminant then keeps what differs
between lesions, and drops what differs between views of one lesion and what one source or picture shares.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import Tensor, nn

from mucosa.core.frame import Frame, Pixels
from mucosa.core.view import Box
from mucosa.data.dataset import Sample, open_dataset
from mucosa.polyps.tracking.appearance import SIDE, close_up
from mucosa.training.augmentation.appearance import vary_appearance
from mucosa.training.graphs.conversion import export_onnx, store_in_8_bits
from mucosa.training.networks.network import Network
from mucosa.training.recipe import Augmentation, NetworkSpec

SEQUENCES = "cvc-clinicdb"
"""Its patients are videos of one polyp each, so it shows how views really differ. The others' are made."""
SEQUENCE_WEIGHT = 0.3
DIMENSIONS = 192
SHARED_WEIGHT = 1.5
"""A patient's lesions share light and colour, and must still be told apart."""
SHRINKAGE = 0.1
FAULTS = Augmentation(colour=0.2, video_faults=0.08)


class Describer(nn.Module):
    """Each stage's mean over the close-up and over its middle, through `projection`."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = timm.create_model(
            NetworkSpec().encoder, True, features_only=True, out_indices=range(4)
        )
        self.projection: nn.Module = nn.Identity()

    def forward(self, pictures: Tensor) -> Tensor:
        stages = self.encoder(pictures)
        margins = (SIDE // stride // 4 for stride in self.encoder.feature_info.reduction())
        middles = [stage[:, :, m:-m, m:-m] for stage, m in zip(stages, margins, strict=True)]
        return self.projection(torch.cat([part.mean((2, 3)) for part in (*stages, *middles)], 1))


def another_view(wide: Pixels, rng: np.random.Generator) -> Pixels:
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-60, 60), 1.6 * np.exp(rng.uniform(-0.25, 0.25)))
    warp, centre = turn[:, :2] @ (np.eye(2) + rng.uniform(-0.15, 0.15, (2, 2))), np.full(2, SIDE / 2)
    matrix = np.column_stack([warp, centre + rng.uniform(-8, 8, 2) - warp @ centre])
    moved = cv2.warpAffine(wide, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    light = cv2.resize(np.exp(rng.uniform(-0.2, 0.2, (2, 2)) + rng.uniform(-0.3, 0.2)), (SIDE, SIDE))
    return vary_appearance((moved * light[..., None]).clip(0, 255).astype(np.uint8), FAULTS, rng)


def place_beside(rgb: Pixels, mask: Pixels, lesion: Box, rng: np.random.Generator) -> Box | None:
    height, width = mask.shape
    side = int(min(max(lesion.width, lesion.height), min(height, width) / 3.5))
    for _ in range(10):
        box = Box(
            *(int(rng.uniform(0.15 * size, 0.85 * size - side)) for size in (width, height)), side, side
        )
        if not mask[box.slices].any() and rgb[box.slices].mean() > 40:
            return box
    return None


def close_ups(samples: list[Sample]) -> Iterator[tuple[Sample, Pixels]]:
    """Four of each sample: its lesion, two made views of that, and the mucosa beside it."""
    rng = np.random.default_rng(0)
    for sample in samples:
        rgb, mask = sample.read()
        count, _, stats, _ = cv2.connectedComponentsWithStats((mask == 1).view(np.uint8))
        if count < 2:
            continue
        frame, box = Frame(rgb), Box(*stats[1 + stats[1:, cv2.CC_STAT_AREA].argmax(), :4].tolist())
        if beside := place_beside(rgb, mask, box, rng):
            made = [another_view(close_up(frame, box, 2.4), rng) for _ in range(2)]
            yield sample, np.stack([close_up(frame, box), *made, close_up(frame, beside)])


def covariance_within(features: np.ndarray, groups: np.ndarray) -> np.ndarray:
    members = defaultdict(list)
    for row, group in zip(features, groups, strict=True):
        members[group].append(row)
    return np.cov(np.concatenate([rows - np.mean(rows, axis=0) for rows in members.values()]).T)


def discriminant(features: np.ndarray, samples: Sequence[Sample]) -> nn.Linear:
    """`features` is samples x 4 close-ups x channels."""
    mean, deviation = features[:, :3].mean(axis=(0, 1)), features[:, :3].std(axis=(0, 1)) + 1e-3
    scaled = (features - mean) / deviation
    lesions, beside = scaled[:, 0], scaled[:, 3]
    sources, groups = np.array([(sample.attributes["source"], sample.group) for sample in samples]).T
    real = covariance_within(lesions[sources == SEQUENCES], groups[sources == SEQUENCES])
    made = covariance_within(np.concatenate(scaled[:, :3]), np.arange(len(scaled)).repeat(3))
    centres = np.array([lesions[sources == source].mean(axis=0) for source in np.unique(sources)])
    by_picture = np.cov(lesions.T, beside.T)[: len(mean), len(mean) :]
    strengths, axes = np.linalg.eigh((by_picture + by_picture.T) / 2)
    shared = centres.T @ centres / len(centres) + (axes * strengths.clip(0)) @ axes.T
    spread, axes = np.linalg.eigh(
        SEQUENCE_WEIGHT * real + (1 - SEQUENCE_WEIGHT) * made + SHARED_WEIGHT * shared
    )
    whitening = axes / np.sqrt(spread + SHRINKAGE)
    differences = covariance_within(lesions, sources) + np.cov((lesions - beside).T) / 2
    telling = np.linalg.eigh(whitening.T @ differences @ whitening)[1][:, -DIMENSIONS:]
    weight = (whitening @ telling).T / deviation
    layer = nn.Linear(*weight.shape[::-1])
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(-weight @ mean)})
    return layer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", type=Path, default=Path("out/polyp/dataset"), help="of models/polyp")
    parser.add_argument("--output", type=Path, default=Path("out/appearance.onnx"))
    options = parser.parse_args()
    samples, fours = zip(*close_ups(open_dataset(options.dataset).split("train")), strict=True)
    network, pictures = Network(Describer()).eval(), np.concatenate(fours)
    with torch.no_grad():
        features = torch.cat([network(batch) for batch in torch.tensor(pictures).split(32)]).numpy()
    network.body.projection = discriminant(features.reshape(len(samples), 4, -1), samples)
    export_onnx(network, options.output, pictures[:3])
    store_in_8_bits(options.output, pictures[:3])


if __name__ == "__main__":
    main()
