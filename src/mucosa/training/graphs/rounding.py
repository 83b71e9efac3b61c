"""Rounding a graph's convolutions so that their errors cancel, by the method of GPTQ (Frantar et al. 2023).

Rounding each weight to its nearest step shifts a mobile network's logits by about 0.5.
"""

from collections.abc import Sequence

import onnx
import onnxruntime
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.nn.functional import unfold

from mucosa.core.frame import Pixels

_DAMPING = 0.003
_PATCHES_A_SIDE = 32


def round_convolutions(model: onnx.ModelProto, pictures: Sequence[Pixels], steps: int) -> None:
    """Put each filter's weights on a grid whose step `steps` is the filter's largest weight."""
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    weights = [torch.tensor(numpy_helper.to_array(stored[node.input[1]])) for node in convolutions]
    session = showing(model, {node.input[0] for node in convolutions})
    moments = [torch.zeros(()) for _ in weights]
    for picture in pictures:
        inputs = session.run([node.input[0] for node in convolutions], {"pictures": picture[None]})
        for index, (planes, weight) in enumerate(zip(inputs, weights, strict=True)):
            moments[index] = moments[index] + _second_moments(torch.tensor(planes), weight)
    for node, weight, moment in zip(convolutions, weights, moments, strict=True):
        rounded = _rounded(weight.view(len(moment), -1, weight[0].numel()).double(), moment.double(), steps)
        name = node.input[1]
        stored[name].CopyFrom(numpy_helper.from_array(rounded.float().view_as(weight).numpy(), name))


def showing(model: onnx.ModelProto, tensors: set[str]) -> onnxruntime.InferenceSession:
    """A session that can also give these inner tensors."""
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in tensors)
    return onnxruntime.InferenceSession(probed.SerializeToString(), providers=["CPUExecutionProvider"])


def _second_moments(planes: Tensor, weight: Tensor) -> Tensor:
    """Of the patches that the filters see: groups x n x n."""
    kernel, stride = weight.shape[-1], max(1, planes.shape[-1] // _PATCHES_A_SIDE)
    patches = unfold(planes, kernel, padding=kernel // 2, stride=stride)[0]
    patches = patches.view(-1, weight[0].numel(), patches.shape[-1])
    return patches @ patches.mT


def _rounded(weights: Tensor, moments: Tensor, steps: int) -> Tensor:
    """Round groups x filters x n weights in turn, each handing its error on to those not yet rounded."""
    largest, anchors = weights.abs().max(-1)
    step = largest.clamp(min=1e-12) / steps
    typical = moments.diagonal(dim1=1, dim2=2).mean(-1)[:, None, None]
    damped = moments + (_DAMPING * typical + 1e-9) * torch.eye(moments.shape[-1])
    spread = torch.linalg.cholesky(torch.linalg.inv(damped), upper=True)
    pending, rounded = weights.clone(), torch.empty_like(weights)
    for n in range(weights.shape[-1]):
        nearest = (pending[..., n] / step).round().clamp(-steps, steps) * step
        # The largest weight stays, so that a quantiser finds the same grid again.
        rounded[..., n] = torch.where(anchors == n, weights[..., n], nearest)
        error = (pending[..., n] - rounded[..., n]) / spread[:, n, n, None]
        pending[..., n:] -= error[..., None] * spread[:, None, n, n:]
    return rounded
