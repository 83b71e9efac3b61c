"""A 1080p recording to its findings, beside the peer streaming the same file to masks.

The recording pans over real polyp-free colon frames, and for a tenth of its length over a polyp.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from panning import pan
from race import peers, race, race_parser
from timed_worker import serve

import mucosa
from mucosa.core.frame import Pixels
from mucosa.core.tables.table import read_table
from mucosa.media.stills import read_image

FPS = 30
SHOTS, SHOT_S = 10, 3
DECODING = "Decoding alone"
WITH_OVERLAY = ", with the overlay video"


def pictures_of(folder: Path, images: str, count: int) -> list[Pixels]:
    rows = [row.cells for row in read_table(folder / "samples.csv").rows if row.cells["split"] == "test"]
    return [read_image(folder / images / row["image"]) for row in rows[:: len(rows) // count][:count]]


def monitor_frames(data: Path) -> Iterator[Pixels]:
    pictures = pictures_of(data / "polypgen-negatives", "", SHOTS - 1)
    pictures.insert(SHOTS // 2, *pictures_of(data / "kvasir-seg", "images", 1))
    monitor = np.zeros((1080, 1920, 3), np.uint8)
    cv2.putText(monitor, "ID 000000", (60, 120), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (255, 255, 255), 2)
    for seed, picture in enumerate(pictures):
        for frame in pan(picture, seed, FPS, SHOT_S):
            monitor[:, 600:1850] = cv2.resize(frame.rgb, (1250, 1080))
            yield monitor


def write_recordings(data: Path, folder: Path) -> dict[str, Path]:
    """H.264 High at 12 Mbit/s. Many recorders write no B-frames."""
    paths = {"with B-frames": folder / "b.mp4", "without B-frames": folder / "p.mp4"}
    with av.open(paths["with B-frames"], "w") as first, av.open(paths["without B-frames"], "w") as second:
        streams = [
            container.add_stream("libx264", FPS, {"preset": "superfast", "bf": count})
            for container, count in ((first, "3"), (second, "0"))
        ]
        for stream in streams:
            stream.width, stream.height, stream.bit_rate = 1920, 1080, 12_000_000
        for rgb in monitor_frames(data):
            for stream in streams:
                stream.container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        for stream in streams:
            stream.container.mux(stream.encode(None))
    return paths


def to_findings(model: mucosa.Segmenter, overlay: bool, path: str) -> int:
    with TemporaryDirectory() as folder:
        return mucosa.segment(path, Path(folder, "out"), model=model, overlay=overlay).videos[0].frames


def contender(name: str):
    if name == DECODING:
        return None, lambda path: sum(1 for _ in mucosa.read_frames(path))
    return None, partial(to_findings, mucosa.load(name.removesuffix(WITH_OVERLAY)), WITH_OVERLAY in name)


def main() -> None:
    options = race_parser(__doc__)
    options.add_argument("--overlay", action="store_true", help="also time writing the overlay video")
    arguments = options.parse_args()
    endings = ("", WITH_OVERLAY) if arguments.overlay else ("",)
    with TemporaryDirectory() as scratch:
        here, recordings = (
            [sys.executable, __file__, "--worker"],
            write_recordings(arguments.data, Path(scratch)),
        )
        models = arguments.model or ("polyp-fast", "polyp")
        ours = {f"`{name}`{ending}": [*here, name + ending] for ending in endings for name in models}
        contenders = ours | peers(arguments.peer_python, scratch) | {DECODING: [*here, DECODING]}
        race(contenders, recordings, arguments.data / "video" / "pedunculated.mpg", arguments.rounds)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        serve(lambda: contender(sys.argv[2]))
    else:
        main()
