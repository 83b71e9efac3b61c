"""The loss of each picture in a batch, for hard and soft targets alike."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d, softplus

from mucosa.core.labels import LabelSet
from mucosa.training.recipe import Loss

_PIXELS = (2, 3)
_SHARPNESS = 2.5
_UNSURE_PEAK = 1.5
"""Above the mask's threshold, so that a doubtful lesion can be outlined whole and still rank low."""


class Objective(nn.Module):
    def __init__(self, weights: Loss, labels: LabelSet, class_areas: np.ndarray) -> None:
        super().__init__()
        self._weights = weights
        self._for_lesions = labels.task.has_lesions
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
        if weights.shares:
            loss = loss + weights.shares * _share_loss(logits, target, counted)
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


def _share_loss(logits: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    """Sharpened probabilities stand in for the hard mask, whose shares have no gradient."""
    surplus = ((_SHARPNESS * logits).softmax(1) * counted - target).sum(_PIXELS)
    return (surplus / counted.sum(_PIXELS).clamp(min=1)).abs().sum(1) / 2


def _presence_loss(logits: Tensor, target: Tensor) -> Tensor:
    """A region's confidence comes from its peak, which per-pixel losses hardly notice.

    It should be high on the lesions and low away from them, so every picture gives a hard negative.
    """
    odds = avg_pool2d(logits[:, 1:].logsumexp(1, keepdim=True) - logits[:, :1], 2)
    lesion = max_pool2d(target[:, 1:].sum(1, keepdim=True), 2) > 0.5
    reach = odds.shape[-1] // 16
    near = max_pool2d(lesion.float(), 2 * reach + 1, stride=1, padding=reach) > 0
    healthy = (avg_pool2d(target[:, :1], 2) > 0.5) & ~near
    missed = softplus(_UNSURE_PEAK - _soft_peak(odds, lesion)) * lesion.flatten(1).any(1)
    return missed + softplus(_soft_peak(odds, healthy) - _UNSURE_PEAK)


def _soft_peak(odds: Tensor, where: Tensor) -> Tensor:
    """Close to the maximum, but its gradient reaches the whole suspicious spot."""
    odds = odds.masked_fill(~where, -20).flatten(1)
    return (odds.detach().softmax(1) * odds).sum(1)
