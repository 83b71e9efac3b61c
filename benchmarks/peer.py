"""YOLO26n-sem for the races. It runs in the peer's own environment (`make peer`), without mucosa."""

import os
import sys
from pathlib import Path

os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    ORT_DISABLE_TELEMETRY="1",
    OPENVINO_TELEMETRY_OPTOUT="1",
    NNCF_CI="1",
)

import torch
from timed_worker import serve
from ultralytics import YOLO
from ultralytics.nn.tasks import SemanticSegmentationModel
from ultralytics.utils import DEFAULT_CFG_DICT

SIZE = 256


def exported(export_format: str, folder: Path) -> YOLO:
    """Its speed does not depend on its weights, so it is timed untrained."""
    network = SemanticSegmentationModel("yolo26n-sem.yaml", nc=2, verbose=False)
    network.args = dict(DEFAULT_CFG_DICT)
    checkpoint = folder / f"{export_format}-sem.pt"
    torch.save({"model": network, "train_args": network.args}, checkpoint)
    options = {"simplify": False} if export_format == "onnx" else {}
    return YOLO(YOLO(checkpoint).export(format=export_format, imgsz=SIZE, **options), task="semantic")


def contender(export_format: str, folder: str):
    model, options = exported(export_format, Path(folder)), {"imgsz": SIZE, "verbose": False}

    def to_mask(frame):
        return model.predict(frame, **options)[0].semantic_mask.data.numpy()

    def through_file(path):
        return sum(each.semantic_mask is not None for each in model.predict(path, stream=True, **options))

    return to_mask, through_file


if __name__ == "__main__":
    serve(lambda: contender(*sys.argv[1:]))
