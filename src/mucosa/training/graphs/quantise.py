"""Rewriting an exported network so that it computes in 8 bits."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static

from mucosa.core.engine import Engine
from mucosa.core.frame import Pixels
from mucosa.training.graphs.equalising import equalise_channels
from mucosa.training.graphs.rounding import round_convolutions
from mucosa.training.loop import TrainingPlan
from mucosa.training.validation import exported_dice

_WEIGHTS = {"weight_type": QuantType.QInt8, "per_channel": True, "reduce_range": True}
_WEIGHT_STEPS = 64
"""Weights use 7 of their bits: all 8 overflow on x86 processors without VNNI."""
_CALIBRATION_PICTURES = 64
_MOST_DICE_LOST = 0.01


class _Pictures(CalibrationDataReader):
    def __init__(self, pictures: Iterable[Pixels]) -> None:
        self._feeds = ({"pictures": picture[None]} for picture in pictures)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._feeds, None)


def compute_in_8_bits(path: Path, plan: TrainingPlan, exact_dice: float) -> float | None:
    """Rewrite the graph and return the validation Dice lost. If too much, leave it and return None."""
    exact, architecture = path.read_bytes(), plan.recipe.network.architecture
    if architecture not in ("light", "dinov2"):
        return None
    model = onnx.load_from_string(exact)
    logging.disable(logging.WARNING)  # It advises a preparation step that torch's exporter has already done.
    try:
        if architecture == "light":
            quantise_convolutions(model, path, plan.train.some_pictures(_CALIBRATION_PICTURES))
        else:
            _quantise_transformer(model, path)
    finally:
        logging.disable(logging.NOTSET)
    cost = exact_dice - exported_dice(Engine(path, "cpu", None), plan.val)
    if cost < _MOST_DICE_LOST:
        return cost
    path.write_bytes(exact)
    return None


def quantise_convolutions(model: onnx.ModelProto, path: Path, pictures: Sequence[Pixels]) -> None:
    equalise_channels(_with_folded_normalisation(model), pictures)
    round_convolutions(model, pictures, _WEIGHT_STEPS)
    kinds = ["Conv", "Add", "Relu", "Resize"]
    quantize_static(
        model,
        path,
        _Pictures(pictures),
        op_types_to_quantize=kinds,
        activation_type=QuantType.QUInt8,
        **_WEIGHTS,
    )


def _quantise_transformer(model: onnx.ModelProto, path: Path) -> None:
    """Its activations vary too much for fixed ranges, so they are measured on each picture."""
    quantize_dynamic(model, path, op_types_to_quantize=["MatMul"], **_WEIGHTS)


def _with_folded_normalisation(model: onnx.ModelProto) -> onnx.ModelProto:
    """Move the mean and gain into the first convolution: apart, they would take a quarter of the time."""
    graph = model.graph
    first = {
        kind: next(node for node in graph.node if node.op_type == kind) for kind in ("Sub", "Mul", "Conv")
    }
    subtract, scale, convolve = first.values()
    constants = {node.output[0]: node for node in graph.node if node.op_type == "Constant"}
    stored = {tensor.name: tensor for tensor in graph.initializer}
    stored |= {name: node.attribute[0].t for name, node in constants.items()}
    names = [subtract.input[1], scale.input[1], *convolve.input[1:]]
    mean, gain, weight, bias = (numpy_helper.to_array(stored[name]) for name in names)
    # One common mean stays in front, so that the convolution's padding remains mid-grey.
    common = mean.mean().round()
    folded = {0: common, 2: weight * gain, 3: bias + (weight * gain * (common - mean)).sum(axis=(1, 2, 3))}
    for index, value in folded.items():
        stored[names[index]].CopyFrom(numpy_helper.from_array(np.asarray(value, np.float32), names[index]))
    convolve.input[0] = subtract.output[0]
    graph.node.remove(scale)
    graph.node.remove(constants[names[1]])
    return model
