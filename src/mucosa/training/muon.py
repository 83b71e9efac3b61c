"""Muon (Jordan et al. 2024), which steps equally far in every direction of a layer's weights.

torch's own takes no convolutions, and computes in 16 bits even on a CPU that only emulates them.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from mucosa.training.hardware import has_bfloat16

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
_ADAM_STEP = 0.2
"""The size of AdamW's typical step, so that both take the same rates."""
_NARROWEST = 16


class Muon(torch.optim.AdamW):
    """Biases, norms, depthwise filters and the first and last layers are left to AdamW."""

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None and weights.ndim > 1 and min(weights.shape[:2]) >= _NARROWEST:
                    self._move(weights, weights.grad, group["lr"], group["weight_decay"])
                    weights.grad = None
        return super().step(closure)

    def _move(self, weights: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[weights]
        if not state:  # AdamW expects a step in whatever state it loads.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weights))
        direction = gradient.lerp(state["momentum"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
        size = _ADAM_STEP * max(direction.shape) ** 0.5
        weights.mul_(1 - rate * decay).add_(orthogonalised(direction).view_as(weights), alpha=-rate * size)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with all singular values near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T.contiguous()
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    matrix = matrix.bfloat16() if has_bfloat16(matrix.device.type) else matrix
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
