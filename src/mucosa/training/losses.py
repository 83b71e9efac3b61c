"""The loss of each picture in a batch, for hard and soft targets alike."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, softplus

from mucosa.core.labels import LabelSet
from mucosa.training.recipe import Loss

_PIXELS = (2, 3)


class Objective(nn.Module):
    def __init__(self, weights: Loss, labels: LabelSet, class_areas: np.ndarray) -> None:
        super().__init__()
        self._weights = weights
        self._for_lesions = not labels.is_capsule
        shares = torch.tensor(class_areas / class_areas.sum(), dtype=torch.float32)
        balance = (
            1 / (len(labels) * shares.clamp(min=1e-3)) if weights.class_balanced else torch.ones_like(shares)
        )
        self.register_buffer("balance", balance.view(1, -1, 1, 1))

    def forward(self, logits: Tensor, target: Tensor) -> Tensor:
        """`target` is N x C x H x W uint8, as `Prepared` stores it."""
        logits, target = at_common_size(logits.float(), target.float() / 255)
        counted = target.sum(1, keepdim=True)
        log_probabilities = logits.log_softmax(1)
        weights = self._weights
        surprise = -(self.balance * target * log_probabilities).sum(1, keepdim=True)
        loss = weights.cross_entropy * (surprise.sum(_PIXELS) / counted.sum(_PIXELS).clamp(min=1))[:, 0]
        first = int(self._for_lesions)
        predicted, truth = (log_probabilities.exp() * counted)[:, first:], target[:, first:]
        if weights.dice:
            loss = loss + weights.dice * _dice_loss(predicted, truth, _PIXELS)
        if weights.batch_dice:
            loss = loss + weights.batch_dice * _dice_loss(predicted, truth, (0, *_PIXELS))
        if weights.presence and self._for_lesions:
            loss = loss + weights.presence * _presence_loss(logits, target)
        return loss


def at_common_size(logits: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Coarse logits meet the target at twice their own size: finer costs time and teaches nothing."""
    size = min(2 * logits.shape[-1], target.shape[-1])
    if size != logits.shape[-1]:
        logits = interpolate(logits, size, mode="bilinear")
    if size != target.shape[-1]:
        target = interpolate(target, size, mode="area")
    return logits.contiguous(), target


def _dice_loss(predicted: Tensor, truth: Tensor, over: tuple[int, ...]) -> Tensor:
    """The mean over the classes that are present. In its L1 form, so that a soft target is its optimum."""
    area = truth.sum(over)
    loss = (predicted - truth).abs().sum(over) / (predicted.sum(over) + area + 1)
    present = area > 2
    return (loss * present).sum(-1) / present.sum(-1).clamp(min=1)


def _presence_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Per-pixel losses hardly notice a small false alarm; this looks at nothing else."""
    odds = (logits[:, 1:].logsumexp(1) - logits[:, 0]).flatten(1)
    lesion = target[:, 1:].sum(1).flatten(1) > 0.5
    has_lesion = lesion.any(1)
    considered = torch.where(has_lesion[:, None], lesion, target[:, 0].flatten(1) > 0.5)
    peak = odds.masked_fill(~considered, -20).amax(1)
    return torch.where(has_lesion, softplus(-peak), softplus(peak))
