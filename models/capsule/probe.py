"""The teacher: a small head on frozen patch features that turns coarse labels into a mask for every frame."""

from pathlib import Path

import cv2
import numpy as np
import torch
from features import PATCHES
from frames import SIZE, read_cells, read_shares
from torch import Tensor, nn
from torch.nn import functional

from mucosa.core.frame import Pixels
from mucosa.core.labels import CAPSULE, IGNORE

_COMPONENTS = 192
_STEPS, _BATCH = 2000, 32
_SHARE_WEIGHT = 10.0
_SHARPNESS = 2.5
"""Shares are taken from sharpened probabilities, so that they hold for the hard mask too."""
_TRUST_IN_LABEL = 0.75
"""How far a labelled frame's mask is moved from the probe's shares to its own. Both are noisy."""


def describe(features: np.ndarray, pictures: list[Pixels], views: list[Pixels]) -> Tensor:
    """N x C x 16 x 16: the features' main components, and colour."""
    sample = torch.from_numpy(features[:, 2::6, 2::6]).float().flatten(0, 2)
    mean, deviation = sample.mean(0), sample.std(0)
    variances, axes = torch.linalg.eigh(torch.cov(((sample - mean) / deviation).T))
    projection = axes[:, -_COMPONENTS:] / variances[-_COMPONENTS:] ** 0.25 / 2 / deviation[:, None]
    components = torch.stack([(torch.from_numpy(frame).float() - mean) @ projection for frame in features])
    colours = torch.from_numpy(np.stack(list(map(_colours, pictures, views))))
    return torch.cat([components, colours], dim=-1).permute(0, 3, 1, 2)


def _colours(rgb: Pixels, view: Pixels) -> np.ndarray:
    """Each patch's log brightness and colour ratios, alone and against the frame's middle value."""
    seen = np.dstack([rgb * view[..., None], view]).astype(np.float32)
    sums = cv2.resize(seen, (PATCHES, PATCHES), interpolation=cv2.INTER_AREA)
    red, green, blue = cv2.split(np.log(sums[..., :3] / (sums[..., 3:] + 1e-3) + 10))
    planes = np.dstack([5 * (red - 4.7), 12 * (red - green - 0.4), 5 * (green - blue - 0.4)])
    return np.dstack([planes, planes - np.median(planes[2:-2, 2:-2], axis=(0, 1))])


def patch_weights(views: list[Pixels]) -> Tensor:
    """N x 1 x 16 x 16: how much of each patch lies in the field of view."""
    return functional.adaptive_avg_pool2d(torch.from_numpy(np.stack(views))[:, None].float(), PATCHES)


def read_targets(data: Path, names: list[str]) -> tuple[Tensor, Tensor]:
    """N x 6 x 6 cell classes (`IGNORE` where unknown) and N x 3 shares (NaN where unrated)."""
    grids, rated = read_cells(data / "cells.csv"), read_shares()
    classes = {"c": 0, "d": 1, "f": 2}
    cells = [[classes.get(c, IGNORE) for c in grids.get(name, "?" * 36).replace("/", "")] for name in names]
    shares = [rated.get(name, [np.nan] * 3) for name in names]
    return torch.tensor(cells).view(-1, 6, 6), torch.tensor(shares)


def fit_probe(inputs: Tensor, inside: Tensor, cells: Tensor, shares: Tensor) -> nn.Module:
    torch.manual_seed(0)
    labelled = torch.nonzero((cells != IGNORE).flatten(1).any(1) | shares[:, 0].isfinite())[:, 0]
    probe = nn.Sequential(nn.Conv2d(inputs.shape[1], 64, 1), nn.GELU(), nn.Conv2d(64, len(CAPSULE), 1))
    optimiser = torch.optim.AdamW(probe.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        batch = labelled[torch.randint(len(labelled), (_BATCH,))]
        logits = probe(functional.dropout2d(inputs[batch], 0.1)).contiguous()
        rated = shares[batch, 0].isfinite()
        predicted = shares_of(logits, inside[batch])[rated]
        loss = _SHARE_WEIGHT * functional.smooth_l1_loss(predicted, shares[batch][rated], beta=0.05)
        loss += _cell_loss(logits, inside[batch], cells[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return probe.eval().requires_grad_(False)


def _cell_loss(logits: Tensor, inside: Tensor, cells: Tensor) -> Tensor:
    """A cell's mean probability should name its class. A clean cell may hide debris, so it counts less."""
    means = functional.adaptive_avg_pool2d(logits.softmax(1) * inside, 6) + 1e-4
    log_means = (means / means.sum(1, keepdim=True)).log()
    weights = torch.tensor([0.5, 1.0, 1.0])
    return (
        functional.nll_loss(log_means, cells, weights, ignore_index=IGNORE, reduction="sum") / cells.numel()
    )


def shares_of(logits: Tensor, inside: Tensor) -> Tensor:
    return ((logits * _SHARPNESS).softmax(1) * inside).sum((2, 3)) / inside.sum((2, 3))


def towards_labels(logits: Tensor, inside: Tensor, shares: Tensor) -> Tensor:
    """The logits, shifted frame by frame: the probe says where a class lies, and the label how much."""
    own = shares_of(logits, inside)
    wanted = own.lerp(shares.where(shares.isfinite(), own), _TRUST_IN_LABEL)
    for _ in range(20):
        steps = ((wanted + 0.01) / (shares_of(logits, inside) + 0.01)).log()
        logits = logits + 0.5 * steps[..., None, None]
    return logits


def draw_mask(logits: Tensor, view: Pixels) -> Pixels:
    """Patches in the black corners say nothing, so they take after their neighbours."""
    trust = cv2.resize(view.astype(np.float32), (PATCHES, PATCHES), interpolation=cv2.INTER_AREA) ** 4 + 1e-5
    weighted = cv2.GaussianBlur(logits.permute(1, 2, 0).numpy() * trust[..., None], (5, 5), 0.5)
    smooth = weighted / cv2.GaussianBlur(trust, (5, 5), 0.5)[..., None]
    classes = cv2.resize(smooth, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC).argmax(-1)
    return np.where(view, classes, IGNORE).astype(np.uint8)
