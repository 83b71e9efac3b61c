"""Frame in to full-size mask out, one at a time, beside two peers. They take turns on the same frames."""

import csv
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from common import machine, parser, print_table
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


def take_turn(worker: subprocess.Popen, frames: Path) -> float:
    time.sleep(0.3)  # The last contender's threads spin for a moment.
    print(frames, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def race(commands: dict[str, list], frames: dict[str, Path], rounds: int) -> dict[tuple[str, str], float]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = {name: subprocess.Popen(command, **pipes) for name, command in commands.items()}
    for worker in workers.values():
        take_turn(worker, frames["576p"])
    rates = {(name, size): [] for size in frames for name in workers}
    for _ in range(rounds):
        for (name, size), measured in rates.items():
            measured.append(take_turn(workers[name], frames[size]))
    for worker in workers.values():
        worker.communicate()
    return {key: statistics.median(measured) for key, measured in rates.items()}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--peer-python", default=".venv-peer/bin/python", help="made by `make peer`")
    options.add_argument("--model", action="append", help="may be repeated (default: polyp)")
    options.add_argument("--rounds", type=int, default=5)
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        frames = {size: Path(scratch, f"{size}.npy") for size in SIZES}
        for size, path in frames.items():
            np.save(path, monitor_frames(arguments.data, SIZES[size]))
        here, peer = [sys.executable, __file__, "--worker"], Path(__file__).with_name("peer.py")
        peers = {
            f"YOLO26n-sem, {name}": [arguments.peer_python, peer, name.lower(), scratch]
            for name in ("ONNX", "OpenVINO")
        }
        models = {f"mucosa `{model}`": [*here, model] for model in arguments.model or ["polyp"]}
        rates = race(models | peers | {YAN: [*here, YAN]}, frames, arguments.rounds)
    first = next(iter(models))
    print(machine(), end="\n\n")
    print_table(
        ["Contender", *(f"{size} {unit}" for size in SIZES for unit in ("frames/s", "our lead"))],
        [
            [name]
            + [
                text
                for size in SIZES
                for text in (
                    f"{rates[name, size]:.1f}",
                    "" if name in models else f"{rates[first, size] / rates[name, size]:.1f}x",
                )
            ]
            for name in [*models, *peers, YAN]
        ],
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        serve(lambda: yan() if sys.argv[2] == YAN else ours(sys.argv[2]))
    else:
        main()
