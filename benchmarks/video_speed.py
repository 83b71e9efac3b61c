"""A 1080p file to findings, beside decoding alone and the model alone; and memory on a longer clip."""

import argparse
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import psutil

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
        "File to findings (`--no-overlay`)": lambda: mucosa.segment(clip, output, model=model, overlay=False),
        "File to findings and overlay video": lambda: mucosa.segment(clip, output, model=model),
    }
    deque(model.stream(decoded[:8]), 0)
    timings = [[timed(path) for path in paths.values()] for _ in range(rounds)]
    seconds = np.median(timings, axis=0)
    print(f"| 1080p H.264, {frames} frames | Frames a second | Of the slower alone | CPU ms a frame |")
    print("|---|---|---|---|")
    for name, (wall, cpu) in zip(paths, seconds, strict=True):
        share = seconds[:2, 0].max() / wall
        print(f"| {name} | {frames / wall:.0f} | {share:.0%} | {1000 * cpu / frames:.1f} |")


def timed(function: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - wall, time.process_time() - cpu


def peak_megabytes(clip: Path, output: Path, model_name: str) -> float:
    command = [sys.executable, "-m", "mucosa", "segment", clip, "-o", output, "--model", model_name]
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"mucosa segment failed on {clip}")
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="polyp")
    parser.add_argument("--seconds", type=int, default=8, help="the length of the short clip")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    frames = arguments.seconds * FPS
    with TemporaryDirectory() as name:
        folder = Path(name)
        short, output = folder / "short.mp4", folder / "out"
        write_clip(short, arguments.seconds)
        speed_table(
            repeat_clip(short, folder / "twice.mp4", 2), 2 * frames, output, arguments.model, arguments.rounds
        )
        print("\n| `mucosa segment` with overlay, 1080p | Peak memory |\n|---|---|")
        for times, clip in ((1, short), (10, repeat_clip(short, folder / "long.mp4", 10))):
            print(f"| {times * frames:,} frames | {peak_megabytes(clip, output, arguments.model):.0f} MB |")


if __name__ == "__main__":
    main()
