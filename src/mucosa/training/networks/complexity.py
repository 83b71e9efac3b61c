"""How large a network is: its parameters, and its multiply-accumulates for one picture."""

from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

from mucosa.training.networks.network import build_network
from mucosa.training.recipe import Recipe


class Complexity(NamedTuple):
    parameters: int
    macs: int
    """Of convolutions, matrix products and attention."""


def complexity(recipe: Recipe, classes: int) -> Complexity:
    """Counted on shapes alone, so it needs no weights and does no arithmetic."""
    size = recipe.input.size
    with torch.device("meta"), torch.no_grad():
        network = build_network(recipe.network.model_copy(update={"pretrained": False}), classes, size).eval()
        with FlopCounterMode(display=False) as counter:
            network(torch.zeros(1, size, size, 3, dtype=torch.uint8))
    return Complexity(
        sum(parameter.numel() for parameter in network.parameters()), counter.get_total_flops() // 2
    )
