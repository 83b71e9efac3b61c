"""A small head on frozen patch features that turns coarse labels into a mask for every frame."""

import csv
from pathlib import Path

import cv2
import numpy as np
import torch
from frames import PATCHES, SIZE, read_cells
from torch import Tensor, nn
from torch.nn import functional

from mucosa.core.frame import Pixels
from mucosa.core.labels import CAPSULE, IGNORE

SHARES = Path(__file__).with_name("shares.csv")
_COMPONENTS = 192
_STEPS, _BATCH = 1200, 32
_SHARE_WEIGHT = 6.0
_SHARPNESS = 2.5
"""Shares are taken from sharpened probabilities, so that they hold for the hard mask too."""


def describe(features: np.ndarray, pictures: list[Pixels], fitted: int | None = None) -> Tensor:
    """N x C x 16 x 16: the features' main components (of the first `fitted` frames), and colour."""
    sample = torch.from_numpy(features[:fitted, 1::5, 2::5]).float().flatten(0, 2)
    mean, deviation = sample.mean(0), sample.std(0)
    variances, axes = torch.linalg.eigh(torch.cov(((sample - mean) / deviation).T))
    projection = axes[:, -_COMPONENTS:] / variances[-_COMPONENTS:] ** 0.25 / 2 / deviation[:, None]
    components = torch.stack([(torch.from_numpy(frame).float() - mean) @ projection for frame in features])
    colours = torch.from_numpy(np.stack([_colours(rgb) for rgb in pictures]))
    return torch.cat([components, colours], dim=-1).permute(0, 3, 1, 2)


def _colours(rgb: Pixels) -> np.ndarray:
    """Each patch's log brightness and colour ratios, alone and against the frame's middle value."""
    patches = cv2.resize(rgb, (PATCHES, PATCHES), interpolation=cv2.INTER_AREA)
    red, green, blue = cv2.split(np.log(patches.astype(np.float32) + 10))
    planes = np.dstack([5 * (red - 4.7), 12 * (red - green - 0.4), 5 * (green - blue - 0.4)])
    return np.dstack([planes, planes - np.median(planes[2:-2, 2:-2], axis=(0, 1))])


def read_targets(data: Path, names: list[str]) -> tuple[Tensor, Tensor]:
    """N x 6 x 6 cell classes (`IGNORE` where unknown) and N x 3 shares (NaN where unrated)."""
    grids = read_cells(data / "cells.csv")
    with SHARES.open(encoding="utf-8") as file:
        rated = {row["image"]: [float(row[label]) for label in CAPSULE.names] for row in csv.DictReader(file)}
    classes = {"c": 0, "d": 1, "f": 2}
    cells = [[classes.get(c, IGNORE) for c in grids.get(name, "?" * 36).replace("/", "")] for name in names]
    shares = [rated.get(name, [np.nan] * 3) for name in names]
    return torch.tensor(cells).view(-1, 6, 6), torch.tensor(shares)


def fit_probe(inputs: Tensor, views: list[Pixels], cells: Tensor, shares: Tensor) -> nn.Module:
    torch.manual_seed(0)
    inside = functional.adaptive_avg_pool2d(torch.from_numpy(np.stack(views))[:, None].float(), PATCHES)
    labelled = torch.nonzero((cells != IGNORE).flatten(1).any(1) | shares[:, 0].isfinite())[:, 0]
    probe = nn.Sequential(nn.Conv2d(inputs.shape[1], 64, 1), nn.GELU(), nn.Conv2d(64, len(CAPSULE), 1))
    optimiser = torch.optim.AdamW(probe.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        batch = labelled[torch.randint(len(labelled), (_BATCH,))]
        logits = probe(functional.dropout2d(inputs[batch], 0.1)).contiguous()
        loss = _cell_loss(logits, inside[batch], cells[batch])
        loss += _SHARE_WEIGHT * _share_loss(logits, inside[batch], shares[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return probe.eval()


def _cell_loss(logits: Tensor, inside: Tensor, cells: Tensor) -> Tensor:
    """A cell's mean probability should name its class. A clean cell may hide debris, so it counts less."""
    means = functional.adaptive_avg_pool2d(logits.softmax(1) * inside, 6) + 1e-4
    log_means = (means / means.sum(1, keepdim=True)).log()
    return functional.nll_loss(log_means, cells, torch.tensor([0.5, 1.0, 1.0]), ignore_index=IGNORE)


def _share_loss(logits: Tensor, inside: Tensor, shares: Tensor) -> Tensor:
    predicted = ((logits * _SHARPNESS).softmax(1) * inside).sum((2, 3)) / inside.sum((2, 3))
    rated = shares[:, 0].isfinite()
    return functional.smooth_l1_loss(predicted[rated], shares[rated], beta=0.05)


@torch.inference_mode()
def predict_masks(probe: nn.Module, inputs: Tensor, views: list[Pixels]) -> list[Pixels]:
    masks = []
    for logits, view in zip(probe(inputs).permute(0, 2, 3, 1).numpy(), views, strict=True):
        smooth = cv2.resize(
            cv2.GaussianBlur(logits, (3, 3), 0.5), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC
        )
        masks.append(np.where(view, smooth.argmax(-1), IGNORE).astype(np.uint8))
    return masks
