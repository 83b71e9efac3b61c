"""One offset for each class's logits, so that the mean shares of the rated `val` frames come out right."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import mucosa
from mucosa.capsule.visualization import class_shares
from mucosa.core.labels import CAPSULE
from mucosa.core.segmentation import Segmentation
from mucosa.core.tables.table import read_table
from mucosa.media.stills import read_image
from mucosa.runtime.card import ONNX_FILE, WEIGHTS_FILE
from mucosa.runtime.preprocess import network_input
from mucosa.training.checkpoint import write_tensors
from mucosa.training.graphs.conversion import export_onnx, store_in_8_bits
from mucosa.training.networks.network import read_tensors
from mucosa.training.train import torch_module

_BIAS = "body.classifier.bias"
_ROUNDS = 12


def calibrate(folder: Path, data: Path) -> list[float]:
    """Fit the offsets, fold them into the model in `folder`, and return them."""
    rows = [row.cells for row in read_table(data / "rated.csv", ["image", "split"]).rows]
    val = [row for row in rows if row["split"] == "val"]
    model = mucosa.load(folder)
    results = model.segment_batch(read_image(data / "rated" / row["image"]) for row in val)
    offsets = _fit(results, np.mean([[float(row[name]) for name in CAPSULE.names] for row in val], axis=0))
    weights = read_tensors(folder / WEIGHTS_FILE)
    # The classifier has several channels a class, one for each position that it unfolds to.
    weights[_BIAS] += torch.from_numpy(offsets).repeat_interleave(len(weights[_BIAS]) // len(offsets))
    write_tensors(folder / WEIGHTS_FILE, weights)
    pictures = [network_input(result.frame.rgb, result.view, model.card.input) for result in results[:3]]
    export_onnx(torch_module(folder), folder / ONNX_FILE, pictures)
    store_in_8_bits(folder / ONNX_FILE, pictures)
    return offsets.tolist()


def _fit(results: list[Segmentation], wanted: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(CAPSULE), np.float32)
    for _ in range(_ROUNDS):
        shifted = (replace(result, logits=result.logits + offsets[:, None, None]) for result in results)
        shares = [class_shares(result.class_map((128, 128)), len(CAPSULE)) for result in shifted]
        offsets += np.log(wanted / np.mean(shares, axis=0))
    return offsets - offsets[0]
