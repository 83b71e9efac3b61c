"""`segment` on many short recordings and on one long one, each beside a tenth of it: memory, and the report.

The recordings are small and pan over real frames, one in three with a polyp. Linux only.
"""

import shutil
import time
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
from common import MUCOSA, machine, measure, parser, print_table
from panning import pan
from playwright.sync_api import Page, sync_playwright
from video_speed import pictures_of

from mucosa.core.frame import Pixels
from mucosa.media.video.writer import VideoWriter
from mucosa.polyps.results.reader import read_result

SHOTS, SHOT_S = 12, 3
SIZE = (320, 256)


def write_shots(path: Path, pictures: list[Pixels], fps: int) -> Path:
    frames = (frame for seed, picture in enumerate(pictures) for frame in pan(picture, seed, fps, SHOT_S))
    with VideoWriter(path) as writer:
        for number, frame in enumerate(frames):
            writer.write(cv2.resize(frame.rgb, SIZE), number / fps)
    return path


def write_looped(path: Path, loop: Path, minutes: int) -> Path:
    with av.open(path, "w") as looped:
        stream = None
        for start_s in range(0, 60 * minutes, SHOTS * SHOT_S):
            with av.open(loop) as part:
                stream = stream or looped.add_stream_from_template(part.streams.video[0])
                for packet in filter(lambda packet: packet.pts is not None, part.demux()):
                    packet.pts = packet.dts = packet.pts + round(Fraction(start_s) / packet.time_base)
                    packet.stream = stream
                    looped.mux(packet)
    return path


def write_archive(folder: Path, clips: list[Path], count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.mp4").write_bytes(clips[number % len(clips)].read_bytes())
    return folder


def row(name: str, inputs: Path, model: str, page: Page) -> tuple[object, ...]:
    output = inputs.with_suffix(".out")
    command = [*MUCOSA, "segment", inputs, "-o", output, "--model", model]
    (seconds, megabytes), (again_s, _) = measure(command), measure(command)
    report, began = output / "report.html", time.perf_counter()
    page.goto(report.as_uri())
    page.screenshot()
    opening_s, summary = time.perf_counter() - began, read_result(output)
    counts = (f"{summary.frames:,}", f"{len(summary.findings):,}")
    sizes = (f"{megabytes:.0f}", f"{report.stat().st_size / 1e6:.1f}")
    return name, *counts, f"{seconds:.1f}", f"{again_s:.1f}", *sizes, f"{opening_s:.2f}"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--model", default="polyp-fast")
    options.add_argument("--fps", type=int, default=2, help="low, so that three hours take a minute or two")
    arguments = options.parse_args()
    pictures = pictures_of(arguments.data / "polypgen-negatives", "", SHOTS)
    pictures[::3] = pictures_of(arguments.data / "kvasir-seg", "images", SHOTS // 3)
    print(machine())
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        folder, page = (
            Path(name),
            playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(),
        )
        clips = [write_shots(folder / f"{n}.mp4", [each], arguments.fps) for n, each in enumerate(pictures)]
        loop = write_shots(folder / "loop.mp4", pictures, arguments.fps)
        inputs = {f"{n} recordings": write_archive(folder / f"many-{n}", clips, n) for n in (50, 500)}
        inputs |= {f"One of {n} minutes": write_looped(folder / f"long-{n}.mp4", loop, n) for n in (18, 180)}
        columns = (
            "Input", "Frames", "Findings", "Seconds", "Seconds to run again", "Peak memory, MB", "Report, MB",
            "Seconds to open it",
        )  # fmt: skip
        print_table(columns, (row(name, path, arguments.model, page) for name, path in inputs.items()))


if __name__ == "__main__":
    main()
