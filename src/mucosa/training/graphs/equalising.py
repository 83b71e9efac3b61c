"""Shrinking a convolutional graph's outsize channels, without changing what it computes.

A tensor's channels share one 8-bit scale, so a single channel a hundred times the others would drown them.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from mucosa.core.frame import Pixels
from mucosa.training.graphs.rounding import showing

_PASS_SCALE_ON = {"Add": 2, "Relu": 1, "Resize": 1, "ReduceMean": 1}
"""Operations whose output scales with their first so many inputs."""
_LARGEST_KEPT = 0.9
"""Channels above this quantile of their tensor's ranges are brought down to it."""


def equalise_channels(model: onnx.ModelProto, pictures: Sequence[Pixels]) -> None:
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    ranges = _channel_ranges(model, [node.input[0] for node in convolutions], pictures)

    def scale(name: str, factors: NDArray[np.float32], axis: int) -> None:
        values = numpy_helper.to_array(stored[name])
        scaled = np.moveaxis(np.moveaxis(values, axis, -1) * factors, -1, axis)
        stored[name].CopyFrom(numpy_helper.from_array(scaled.astype(np.float32), name))

    for family in _families(model.graph):
        writers = [node for node in convolutions if node.output[0] in family]
        readers = [node for node in convolutions if node.input[0] in family]
        if not readers:
            continue
        largest = np.max([ranges[node.input[0]] for node in readers], axis=0) + 1e-6
        factors = np.minimum(1, np.quantile(largest, _LARGEST_KEPT) / largest)
        if any(stored[node.input[1]].dims[1] not in (1, len(factors)) for node in readers):
            continue  # Other grouped convolutions are rare, and left alone.
        for name in (name for node in writers for name in node.input[1:]):
            scale(name, factors, axis=0)
        for node in readers:
            is_depthwise = stored[node.input[1]].dims[1] == 1
            scale(node.input[1], 1 / factors, axis=0 if is_depthwise else 1)


def _families(graph: onnx.GraphProto) -> list[set[str]]:
    """Tensors whose channels can only be scaled together, and that only convolutions write and read."""
    family = {node.output[0]: {node.output[0]} for node in graph.node if node.op_type == "Conv"}
    pinned: set[str] = set()
    for node in graph.node:
        linked = node.input[: _PASS_SCALE_ON.get(node.op_type, 0)]
        if linked and all(name in family for name in linked):
            joined = {node.output[0]}.union(*(family[name] for name in linked))
            family |= dict.fromkeys(joined, joined)
        elif node.op_type not in ("Conv", "Shape"):
            pinned.update(node.input)
    return [members for name, members in family.items() if name == min(members) and not members & pinned]


def _channel_ranges(
    model: onnx.ModelProto, tensors: list[str], pictures: Sequence[Pixels]
) -> dict[str, NDArray[np.float32]]:
    session = showing(model, set(tensors))
    outputs = (session.run(tensors, {"pictures": picture[None]}) for picture in pictures)
    peaks = [[np.abs(planes).max(axis=(0, 2, 3)) for planes in output] for output in outputs]
    return {name: np.max(each, axis=0) for name, each in zip(tensors, zip(*peaks, strict=True), strict=True)}
