"""From a torch network to an ONNX file that is known to give the same answers."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from mucosa.core.engine import Engine
from mucosa.core.errors import MucosaError
from mucosa.core.frame import Pixels
from mucosa.core.segmentation import softmax
from mucosa.training.networks.dinov2 import Dinov2Network
from mucosa.training.networks.network import Network

_ANY_SIZE = {"pictures": {1: "height", 2: "width"}, "logits": {2: "rows", 3: "columns"}}
_EXPORT_TOLERANCE = 1e-3
_EIGHT_BIT_TOLERANCE = 0.01
"""Both are mean differences in probability."""
_WORTH_PACKING = 16384
"""Smaller tensors, depthwise filters among them, save little and suffer most from rounding."""


def export_onnx(network: Network, path: Path, pictures: Sequence[Pixels]) -> None:
    """Write the graph, and check it against torch on `pictures`."""
    network.eval()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        inputs = [torch.tensor(picture)[None] for picture in pictures]
        expected = np.stack([softmax(network(batch)[0].numpy()) for batch in inputs])
        # Tracing takes a second where torch.export takes half a minute, and these graphs never branch.
        torch.onnx.export(
            network, (inputs[0],), path, input_names=["pictures"], output_names=["logits"], opset_version=17,
            dynamo=False, dynamic_axes=_ANY_SIZE if isinstance(network.body, Dinov2Network) else None,
        )  # fmt: skip
    if not (difference := np.abs(_probabilities(path, pictures) - expected).mean()) <= _EXPORT_TOLERANCE:
        raise MucosaError(f"The exported model differs from the trained one by {difference:.2g} a pixel.")


def store_in_8_bits(path: Path, pictures: Sequence[Pixels]) -> None:
    """Make the file a quarter of its size, unless that changes its answers on `pictures`."""
    exact, expected = path.read_bytes(), _probabilities(path, pictures)
    onnx.save(_with_packed_weights(onnx.load_from_string(exact)), path)
    if np.abs(_probabilities(path, pictures) - expected).mean() > _EIGHT_BIT_TOLERANCE:
        path.write_bytes(exact)


def _probabilities(path: Path, pictures: Sequence[Pixels]) -> np.ndarray:
    engine = Engine(path, "cpu", None)
    return np.stack([softmax(engine(picture)) for picture in pictures])


def _with_packed_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store large weights in 8 bits with a scale for each output channel. Runtimes unpack them at load."""
    graph = model.graph
    channel_axes = {node.input[1]: 0 for node in graph.node if node.op_type == "Conv"}
    channel_axes |= {node.input[1]: 1 for node in graph.node if node.op_type == "MatMul"}
    for tensor in list(graph.initializer):
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if name not in channel_axes or weights.size < _WORTH_PACKING:
            continue
        others = tuple(axis for axis in range(weights.ndim) if axis != channel_axes[name])
        scales = np.maximum(np.abs(weights).max(axis=others, keepdims=True), 1e-12) / np.float32(127)
        tensor.CopyFrom(numpy_helper.from_array(np.round(weights / scales).astype(np.int8), f"{name}.steps"))
        graph.initializer.append(numpy_helper.from_array(scales, f"{name}.scales"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.floats", f"{name}.scales"], [name]))
        graph.node.insert(
            0, helper.make_node("Cast", [f"{name}.steps"], [f"{name}.floats"], to=TensorProto.FLOAT)
        )
    return model
