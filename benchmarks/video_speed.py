"""A 1080p file to findings, beside decoding alone and the model alone; and memory on a longer clip."""

import argparse
import time
from collections import deque
from collections.abc import Callable
from itertools import cycle, islice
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


def speed_table(clip: Path, frames: int, output: Path, model_name: str, rounds: int) -> None:
    model = mucosa.load(model_name)
    kept = [frame.rgb for frame in islice(read_frames(clip), 0, 240, 8)]
    decoded = [Frame(rgb, "", index, index / FPS) for index, rgb in enumerate(islice(cycle(kept), frames))]
    paths: dict[str, Callable[[], object]] = {
        "Decoding alone, to RGB": lambda: deque(read_frames(clip), 0),
        "The model alone, on decoded frames": lambda: deque(model.stream(decoded), 0),
        "Both at once, sharing the cores": lambda: deque(model.stream(clip), 0),
        "File to findings (`--no-overlay`)": lambda: mucosa.segment(clip, output, model=model, overlay=False),
        "File to findings and overlay video": lambda: mucosa.segment(clip, output, model=model),
    }
    deque(model.stream(decoded[:8]), 0)
    timings = [[timed(path) for path in paths.values()] for _ in range(rounds)]
    seconds = np.median(timings, axis=0)
    bound = seconds[:2, 0].max()
    rows = [
        (name, f"{frames / wall:.0f}", f"{bound / wall:.0%}", f"{1000 * cpu / frames:.1f}")
        for name, (wall, cpu) in zip(paths, seconds, strict=True)
    ]
    print_table(("1080p H.264", "Frames a second", "Of the slower alone", "CPU ms a frame"), rows)


def timed(function: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - wall, time.process_time() - cpu


def memory_table(clips: dict[int, Path], output: Path, model_name: str) -> None:
    rows = [
        (
            f"{frames:,} frames",
            f"{measure([*MUCOSA, 'segment', clip, '-o', output, '--model', model_name])[1]:.0f} MB",
        )
        for frames, clip in clips.items()
    ]
    print_table(("`mucosa segment` with overlay, 1080p", "Peak memory"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="polyp")
    parser.add_argument("--seconds", type=int, default=8, help="the length of the short clip")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    frames = arguments.seconds * FPS
    print(machine(), end="\n\n")
    with TemporaryDirectory() as name:
        folder = Path(name)
        short, output = folder / "short.mp4", folder / "out"
        write_clip(short, arguments.seconds)
        speed_table(
            repeat_clip(short, folder / "twice.mp4", 2), 2 * frames, output, arguments.model, arguments.rounds
        )
        print()
        long = repeat_clip(short, folder / "long.mp4", 10)
        memory_table({frames: short, 10 * frames: long}, output, arguments.model)


if __name__ == "__main__":
    main()
