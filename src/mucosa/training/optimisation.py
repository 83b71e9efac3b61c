"""How weights move: the optimiser, its schedule, and their running average."""

import torch
from torch import Tensor

from mucosa.training.muon import Muon
from mucosa.training.networks.network import Network
from mucosa.training.recipe import Optimiser

_LONGEST_AVERAGE = 200
"""In steps."""


def make_optimiser(network: Network, settings: Optimiser) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            rate = (name.startswith("body.encoder.") and settings.encoder_rate) or settings.rate
            groups.setdefault((rate, settings.weight_decay if parameter.ndim > 1 else 0.0), []).append(
                parameter
            )
    kind = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW, "muon": Muon}[settings.name]
    return kind(
        [
            {"params": found, "full_rate": rate, "weight_decay": decay}
            for (rate, decay), found in groups.items()
        ],
        fused=True,
    )


def rate_factor(settings: Optimiser, share_done: float) -> float:
    power = {"constant": 0, "linear": 1, "polynomial": 0.9}[settings.schedule]
    warmth = min(1, 0.05 + share_done / settings.warmup) if settings.warmup else 1
    return warmth * max(0.0, 1 - share_done) ** power


def follow(average: Network, network: Network, steps: int) -> None:
    """Move `average` toward `network`, so that it spans about the last sixth of the steps so far."""
    share = max(1 / _LONGEST_AVERAGE, 6 / (6 + steps))
    for kept, new in zip(average.state_dict().values(), network.state_dict().values(), strict=True):
        if kept.is_floating_point():
            kept.lerp_(new, share)
