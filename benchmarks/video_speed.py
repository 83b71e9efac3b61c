"""A 1080p file to findings, beside decoding alone and the model alone; and memory on a longer clip."""

import argparse
import time
from collections import deque
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from common import MUCOSA, machine, measure, print_table

import mucosa
from mucosa.core.frame import Frame
from mucosa.media.sources import read_frames
from mucosa.phantoms.polyp import PolypPhantom

FPS = 30
_KEPT_EVERY = 8
"""The model alone is shown each kept frame this often, as all of them would not fit in memory."""
_REPEATS = 5


def write_clip(path: Path, seconds: float) -> None:
    """The phantom as a recorder would store it: H.264 High at 12 Mbit/s."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=FPS, options={"preset": "veryfast"})
        stream.width, stream.height, stream.bit_rate = 1920, 1080, 12_000_000
        for shot in PolypPhantom((1920, 1080), seconds, FPS):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(shot.frame.rgb, "rgb24")))
        container.mux(stream.encode(None))


def repeat_clip(clip: Path, path: Path, times: int) -> Path:
    with av.open(path, "w") as output:
        for turn in range(times):
            with av.open(clip) as source:
                original = source.streams.video[0]
                stream = output.streams[0] if turn else output.add_stream_from_template(original)
                offset = turn * round(original.frames / FPS / original.time_base)
                for packet in source.demux(original):
                    if packet.size:
                        packet.pts, packet.dts, packet.stream = (
                            packet.pts + offset,
                            packet.dts + offset,
                            stream,
                        )
                        output.mux(packet)
    return path


def model_paths(name: str, clip: Path, frames: int, output: Path) -> dict[str, Callable[[], object]]:
    model = mucosa.load(name)
    kept = [frame.rgb for frame in islice(read_frames(clip), 0, None, _KEPT_EVERY)]
    decoded = [Frame(kept[index // _KEPT_EVERY], "", index, index / FPS) for index in range(frames)]
    deque(model.stream(decoded[:8]), 0)
    return {
        f"`{name}` alone, on decoded RGB frames": lambda: deque(model.stream(decoded), 0),
        f"`{name}`, file to findings": lambda: mucosa.segment(clip, output, model=model, overlay=False),
        f"`{name}`, file to findings and overlay video": lambda: mucosa.segment(clip, output, model=model),
    }


def speed_table(clip: Path, frames: int, output: Path, models: list[str], rounds: int) -> None:
    """Each ratio is to decoding or to the model, whichever is slower alone; the last, to both in turn."""
    paths: dict[str, Callable[[], object]] = {
        "Decoding alone, to RGB": lambda: deque((frame.rgb for frame in read_frames(clip)), 0),
        "Decoding alone, with no colour conversion": lambda: deque(read_frames(clip), 0),
    }
    for name in models:
        paths |= model_paths(name, clip, frames, output)
    walls, cpus = np.median([[timed(path) for path in paths.values()] for _ in range(rounds)], axis=0).T
    to_rgb, to_planes = walls[:2]
    ratios = [("", "", "")] * 2
    for alone, *jobs in walls[2:].reshape(len(models), -1):
        bounds = (max(to_rgb, alone), max(to_planes, alone), to_planes + alone)
        ratios += [("", "", ""), *([f"{bound / job:.0%}" for bound in bounds] for job in jobs)]
    rows = [
        (name, f"{frames / wall:.0f}", f"{1000 * cpu / frames:.1f}", *shares)
        for name, wall, cpu, shares in zip(paths, walls, cpus, ratios, strict=True)
    ]
    against = ("Of the slower alone, to RGB", "Of the slower alone, no conversion", "Of both in turn")
    print_table(("1080p H.264", "Frames a second", "CPU ms a frame", *against), rows)


def timed(function: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - wall, time.process_time() - cpu


def memory_table(clip: Path, frames: int, output: Path, model: str) -> None:
    long = repeat_clip(clip, clip.with_stem("long"), _REPEATS)
    runs = {
        f"{frames:,} frames": [clip],
        f"{_REPEATS * frames:,} frames": [long],
        f"{frames:,} frames, `--threads 16`": [clip, "--threads", 16],
    }
    command = [*MUCOSA, "segment", "-o", output, "--model", model]
    rows = [(name, f"{measure([*command, *arguments])[1]:.0f} MB") for name, arguments in runs.items()]
    print_table(("`mucosa segment` with overlay, 1080p", "Peak memory"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", help="may be repeated (default: polyp)")
    parser.add_argument("--seconds", type=int, default=8, help="the length of the clip")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    frames, models = arguments.seconds * FPS, arguments.model or ["polyp"]
    print(machine(), end="\n\n")
    with TemporaryDirectory() as folder:
        clip, output = Path(folder, "clip.mp4"), Path(folder, "out")
        write_clip(clip, arguments.seconds)
        speed_table(clip, frames, output, models, arguments.rounds)
        print()
        memory_table(clip, frames, output, models[0])


if __name__ == "__main__":
    main()
