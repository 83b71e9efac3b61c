"""Scoring a network on the validation split while it trains."""

import numpy as np
import torch
from torch.utils.data import DataLoader

from mucosa.core.labels import IGNORE
from mucosa.evaluation.confusion import class_scores, confusion_matrix, mean_of_defined
from mucosa.training.losses import Objective, at_common_size
from mucosa.training.networks import Network
from mucosa.training.prepared import Prepared

_BATCH = 4


@torch.no_grad()
def validate(
    network: Network, objective: Objective, data: Prepared, device: torch.device
) -> tuple[float, float, float | None]:
    """The mean loss, the mean Dice of the classes that count, and the share of negatives with an alarm."""
    losses, matrices = [], []
    network.eval()
    for pictures, targets in DataLoader(data, _BATCH):
        logits = network(pictures.to(device))
        losses += objective(logits, targets.to(device)).tolist()
        logits, targets = at_common_size(logits.float().cpu(), targets.float())
        truths = targets.max(1).indices.masked_fill(targets.sum(1) < 128, IGNORE)
        for truth, predicted in zip(truths.byte().numpy(), logits.max(1).indices.byte().numpy(), strict=True):
            matrices.append(confusion_matrix(truth, predicted, len(data.labels)))
    network.train()
    confusion = np.stack(matrices)
    first = 0 if data.labels.is_capsule else 1
    dice = np.where(confusion.sum(axis=2) > 0, class_scores(confusion)["dice"], np.nan)
    mean_dice = float(np.nan_to_num(mean_of_defined(mean_of_defined(dice.T)[first:])))
    alarms = confusion[~data.has_lesion][:, :, 1:].any(axis=(1, 2))
    return float(np.mean(losses)), mean_dice, float(alarms.mean()) if first and alarms.size else None
