"""Train YOLO26n-sem for `trials.py` and save its test masks. It runs in the peer's own environment."""

import json
import sys
from pathlib import Path

import cv2
from peer import SIZE, YOLO  # Before ultralytics itself: it switches the telemetry off.
from ultralytics.data import utils

utils.check_font = lambda name: None  # It would download one, for plots that are not drawn.


def main(folder: Path, minutes: float) -> None:
    splits = {split: f"images/{split}" for split in ("train", "val")}
    data = {"path": str(folder), **splits, "masks_dir": "masks", "names": ["background", "polyp"]}
    (folder / "data.yaml").write_text(json.dumps(data))
    model = YOLO("yolo26n-sem.yaml")
    model.train(
        data=folder / "data.yaml", time=minutes / 60, imgsz=SIZE, project=folder, device="cpu", cache="ram",
        nbs=16, warmup_epochs=0.3,  # A step for every batch and a brief warm-up, as the budget is short.
        val=False, plots=False, amp=False,
    )  # fmt: skip
    unfinished = folder / "predictions.unfinished"
    unfinished.mkdir(exist_ok=True)
    for result in model.predict(folder / "images" / "test", imgsz=SIZE, stream=True, verbose=False):
        mask = result.semantic_mask.data.numpy().astype("uint8")
        cv2.imwrite(str(unfinished / Path(result.path).name), 255 * mask)
    unfinished.rename(folder / "predictions")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
