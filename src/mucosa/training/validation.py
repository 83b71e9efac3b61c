"""Scoring a network, or its exported graph, on the validation split at the network's own resolution."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from mucosa.core.engine import Engine
from mucosa.core.labels import IGNORE
from mucosa.evaluation.confusion import class_scores, confusion_matrix, mean_of_defined
from mucosa.training.losses import Objective, at_common_size
from mucosa.training.networks.network import Network
from mucosa.training.prepared import Prepared

_BATCH = 4


@torch.no_grad()
def validate(
    network: Network, objective: Objective, data: Prepared, device: torch.device
) -> tuple[float, float, float | None]:
    """The mean loss, the mean Dice of the classes that count, and the share of negatives with an alarm."""
    losses: list[float] = []
    matrices: list[np.ndarray] = []
    network.eval()
    for pictures, targets in DataLoader(data, _BATCH):
        logits = network(pictures.to(device))
        losses += objective(logits, targets.to(device)).tolist()
        matrices += _confusions(logits.float().cpu(), targets)
    network.train()
    confusion = np.stack(matrices)
    alarms = confusion[~data.has_lesion][:, :, 1:].any(axis=(1, 2))
    has_negatives = alarms.size and data.labels.task.has_lesions
    return (
        float(np.mean(losses)),
        _mean_dice(confusion, data),
        float(alarms.mean()) if has_negatives else None,
    )


def exported_dice(engine: Engine, data: Prepared) -> float:
    matrices: list[np.ndarray] = []
    for pictures, targets in DataLoader(data):
        matrices += _confusions(torch.from_numpy(engine(pictures[0].numpy()))[None], targets)
    return _mean_dice(np.stack(matrices), data)


def _confusions(logits: Tensor, targets: Tensor) -> Iterator[np.ndarray]:
    logits, targets = at_common_size(logits, targets.float())
    truths = targets.max(1).indices.masked_fill(targets.sum(1) < 128, IGNORE)
    for truth, predicted in zip(truths.byte().numpy(), logits.max(1).indices.byte().numpy(), strict=True):
        yield confusion_matrix(truth, predicted, logits.shape[1])


def _mean_dice(confusion: np.ndarray, data: Prepared) -> float:
    first = data.labels.task.first_counted
    dice = np.where(confusion.sum(axis=2) > 0, class_scores(confusion)["dice"], np.nan)
    return float(np.nan_to_num(mean_of_defined(mean_of_defined(dice.T)[first:])))
