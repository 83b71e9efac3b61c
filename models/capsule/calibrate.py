"""One offset for each class's logits, so that the mean shares of the validation frames come out right."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from frames import read_rows, read_shares, validation_frames

import mucosa
from mucosa.capsule.visualization import class_shares
from mucosa.core.labels import CAPSULE
from mucosa.core.segmentation import Segmentation
from mucosa.media.stills import read_image
from mucosa.runtime.card import ONNX_FILE, WEIGHTS_FILE
from mucosa.runtime.preprocess import choose_view, network_input
from mucosa.training.checkpoint import write_tensors
from mucosa.training.graphs.conversion import export_onnx
from mucosa.training.graphs.quantise import quantise_convolutions
from mucosa.training.networks.network import read_tensors
from mucosa.training.train import torch_module

_BIAS = "body.classifier.bias"
_ROUNDS = 12


def calibrate(folder: Path, data: Path) -> list[float]:
    """Fit the offsets, fold them into the model in `folder`, and return them."""
    rated, own, held_out = read_rows(data / "rated.csv"), read_shares(), validation_frames(data)
    val = {name: own[name] for name in held_out}
    for row in (row for row in rated if row["split"] == "val"):
        val[f"rated/{row['image']}"] = [float(row[name]) for name in CAPSULE.names]
    model = mucosa.load(folder)
    offsets = _fit(model.segment_batch(data / name for name in val), np.mean(list(val.values()), axis=0))
    weights = read_tensors(folder / WEIGHTS_FILE)
    # The classifier has several channels a class, one for each position that it unfolds to.
    weights[_BIAS] += torch.from_numpy(offsets).repeat_interleave(len(weights[_BIAS]) // len(offsets))
    write_tensors(folder / WEIGHTS_FILE, weights)
    spec, learned = model.card.input, sorted(own.keys() - held_out)
    frames = [read_image(data / name) for name in learned[::12]]
    pictures = [network_input(rgb, choose_view(rgb, spec, CAPSULE), spec) for rgb in frames]
    export_onnx(torch_module(folder), folder / ONNX_FILE, pictures[:3])
    quantise_convolutions(onnx.load(folder / ONNX_FILE), folder / ONNX_FILE, pictures)
    return offsets.tolist()


def _fit(results: list[Segmentation], wanted: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(CAPSULE), np.float32)
    for _ in range(_ROUNDS):
        shifted = (replace(result, logits=result.logits + offsets[:, None, None]) for result in results)
        shares = [class_shares(result.class_map((128, 128)), len(CAPSULE)) for result in shifted]
        offsets += 2 * np.log(wanted / np.mean(shares, axis=0))
    return offsets - offsets[0]
