"""Frame in to full-size mask out, one at a time, beside two peers. They take turns on the same frames."""

import csv
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from race import peers, race, race_parser
from timed_worker import serve

import mucosa
from mucosa.media.stills import read_image

SIZES = {"1080p": (1920, 1080), "576p": (720, 576)}
YAN = "UNet++ / MobileNetV2, eager torch"
FRAMES = 12


def ours(name: str):
    model = mucosa.load(name)
    return lambda frame: model.segment(frame).mask


def yan():
    import segmentation_models_pytorch as smp
    import torch

    network = smp.UnetPlusPlus("mobilenet_v2", encoder_weights=None).eval()

    @torch.inference_mode()
    def to_mask(frame):
        small = cv2.resize(frame, (256, 256), interpolation=cv2.INTER_CUBIC)
        logits = network(torch.from_numpy(small).permute(2, 0, 1)[None].contiguous() / 255)[0, 0].numpy()
        return cv2.resize(logits, frame.shape[1::-1]) > 0

    return to_mask


def monitor_frames(data: Path, size: tuple[int, int]) -> np.ndarray:
    """PolypGen test frames, nearly all with a polyp to outline, scaled to a monitor's size."""
    with (data / "polypgen" / "samples.csv").open() as file:
        names = [row["image"] for row in csv.DictReader(file) if row["split"] == "test"]
    chosen = names[:: len(names) // FRAMES][:FRAMES]
    return np.stack([cv2.resize(read_image(data / "polypgen" / "images" / name), size) for name in chosen])


def main() -> None:
    arguments = race_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        frames = {size: Path(scratch, f"{size}.npy") for size in SIZES}
        for size, path in frames.items():
            np.save(path, monitor_frames(arguments.data, SIZES[size]))
        here = [sys.executable, __file__, "--worker"]
        models = {f"`{name}`": [*here, name] for name in arguments.model or ("polyp-fast", "polyp")}
        contenders = models | peers(arguments.peer_python, scratch) | {YAN: [*here, YAN]}
        race(contenders, frames, frames["576p"], arguments.rounds)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        serve(lambda: (yan() if sys.argv[2] == YAN else ours(sys.argv[2]), None))
    else:
        main()
