"""What the privacy gate blanks and what it keeps, and what it costs an overlay video."""

import csv
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice, product
from pathlib import Path

import cv2
import numpy as np
from common import machine, parser, print_table
from numpy.random import Generator
from privacy_monitors import BORDERS, LAYOUTS, Monitor

import mucosa
from mucosa.core.frame import Frame, Pixels
from mucosa.media.stills import read_image
from mucosa.media.video.writer import VideoWriter
from mucosa.media.view.capsule import find_capsule_view
from mucosa.media.view.gate import gate
from mucosa.media.view.monitor import ViewTracker, find_view
from mucosa.media.view.video_gate import VideoGate

Row = tuple[str, str]

FPS = 25
WITHOUT_TEXT = {"bkai": "images", "cvc-colondb": "images", "cvc-clinicdb": "images", "gastric": "JPEGImages"}
OTHERS = {
    "kvasir-seg": "images",
    "polypgen": "images",
    "polypgen-negatives": "",
    "upper-gi-negatives": "images",
}
OUTSIDE = ("as they are", "blurred", "warm-toned", "blurred and warm-toned")


@dataclass(frozen=True)
class Pictures:
    data: Path
    split: str
    """ "test", or "held-out": the training rows that the networks did not see, for choosing thresholds."""

    def paths(self, name: str, folder: str = "", split: str = "") -> list[Path]:
        with (self.data / name / "samples.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        is_test = (split or self.split) == "test"
        chosen = [row for row in rows if row["split"] == ("test" if is_test else "train")]
        return [self.data / name / folder / row["image"] for row in chosen[:: 1 if is_test else 12][:400]]

    def mucosa(self, rng: Generator) -> Iterator[Pixels]:
        paths = [path for name, folder in WITHOUT_TEXT.items() for path in self.paths(name, folder)[-100:]]
        return map(middle, cycle(rng.permutation(np.array(paths))))


@cache
def middle(path: Path) -> Pixels:
    rgb = read_image(path)
    within = rgb[find_view(rgb).box.slices]
    down, across = (side // 7 for side in within.shape[:2])
    return within[down:-down, across:-across].copy()


def compressed(rgb: Pixels) -> Pixels:
    return cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], cv2.IMREAD_COLOR)


def outside(path: Path, kind: str) -> Pixels:
    rgb = read_image(path)
    if "warm" in kind:
        rgb = cv2.transform(rgb, np.array([[0.9, 0.3, 0.05], [0.15, 0.55, 0.03], [0.1, 0.1, 0.35]]))
    return cv2.GaussianBlur(rgb, (0, 0), 0.015 * len(rgb)) if "blurred" in kind else rgb


def counted(passed: list[bool]) -> str:
    return f"{np.mean(passed):.1%} ({sum(passed)} of {len(passed)})"


def names(pictures: Pictures, rng: Generator) -> Iterator[Row]:
    tissue, blanked = pictures.mucosa(rng), []
    photographs = cycle(pictures.paths("everyday"))
    for layout, border in product(LAYOUTS, BORDERS):
        plain = (np.full((8, 8, 3), colour, np.uint8) for colour in (0, (0, 0, 200), border))
        for content in (next(tissue), next(tissue) // 8, read_image(next(photographs)), *plain):
            monitor = Monitor.showing(layout, content, border)
            monitor.write(rng, *layout.margin_text, 3)
            blanked.append(not monitor.leaks(gate(compressed(monitor.rgb)).kept))
    yield "Names in a border blanked: 7 colours; a lit, dim, black, blue or outside view", counted(blanked)
    blanked = []
    for layout in islice(cycle(LAYOUTS), 500):
        monitor = Monitor.showing(layout, next(tissue), BORDERS[0])
        monitor.write_over_view(rng)
        blanked.append(not monitor.leaks(gate(compressed(monitor.rgb)).kept))
    yield "Pictures with all text over the view blanked", counted(blanked)
    blanked = []
    for layout, path in islice(zip(cycle(LAYOUTS), photographs), 100):
        monitor = Monitor.showing(layout, next(tissue), BORDERS[0])
        inset = monitor.add_inset(rng, read_image(path))
        blanked.append(gate(compressed(monitor.rgb)).kept[inset.slices].mean() < 0.1)
    yield "Photographs inset over the view, nine tenths blanked", counted(blanked)


def outside_stills(pictures: Pictures) -> Iterator[Row]:
    for kind in OUTSIDE:
        paths = zip(pictures.paths("everyday"), cycle(LAYOUTS[1:]))
        monitors = (Monitor.showing(layout, outside(path, kind), BORDERS[0]) for path, layout in paths)
        yield f"Photographs blanked, {kind}", counted([not gate(each.rgb).kept.any() for each in monitors])


def real_frames(pictures: Pictures) -> Iterator[Row]:
    shown, shares, lesions = [], [], []
    for name, folder in (WITHOUT_TEXT | OTHERS).items():
        paths = pictures.paths(name, folder)
        for path in paths[:: 1 + len(paths) // 101]:
            gated = gate(read_image(path))
            shown.append(bool(gated.kept.any()))
            if name in WITHOUT_TEXT:
                shares.append(gated.kept.sum() / gated.view.mask.sum())
            for mask in (pictures.data / name / "masks").glob(f"{path.stem}.*"):
                if (lesion := read_image(mask).max(axis=2) > 127).any():
                    lesions.append(bool(gated.kept[lesion].mean() >= 0.75))
    yield "Real endoscopy frames that are shown", counted(shown)
    yield "Share of the view kept, in those without text", f"{np.mean(shares):.1%} of {len(shares)} frames"
    yield "Polyps of which three quarters or more stay", counted(lesions)
    paths = pictures.paths("more-negatives", split="held-out")
    yield (
        "Frames with colitis, NBI, dye or blood shown",
        counted([gate(read_image(p)).kept.any() for p in paths]),
    )
    sets = ("rated", "rated-olympus") if pictures.split == "test" else ("raw-576",)
    frames = [
        read_image(path) for name in sets for path in sorted((pictures.data / "capsule" / name).iterdir())
    ]
    shares = [
        each.kept.sum() / each.view.mask.sum() for each in (gate(f, find_capsule_view(f)) for f in frames)
    ]
    yield "Capsule frames shown", counted([share > 0 for share in shares])
    yield "Share of a capsule's view kept", f"{np.mean(shares):.1%}"


def drifting(rgb: Pixels, index: int) -> Pixels:
    """A window that circles over a still."""
    height, width = rgb.shape[:2]
    top, left = ((1 + np.array([np.sin(index / 6), np.cos(index / 6)])) * (height, width) / 20).astype(int)
    return rgb[top : top + int(0.9 * height), left : left + int(0.9 * width)]


def through_gate(monitors: list[Monitor]) -> list[Pixels]:
    views, video, kept = ViewTracker(), VideoGate(), []
    for index, monitor in enumerate(monitors):
        frame = Frame(monitor.rgb, time_s=index / FPS)
        video.add(frame, views.update(frame), index / FPS, kept.append)
    video.flush()
    return kept


def videos(pictures: Pictures, rng: Generator) -> Iterator[Row]:
    tissue, layout, blanked, delays, caught = pictures.mucosa(rng), LAYOUTS[-1], [], [], []
    for path, kind in zip(pictures.paths("everyday"), cycle(OUTSIDE)):
        before, length = int(rng.integers(3, 9)), int(rng.integers(4, 12))
        stills = [next(tissue)] * before + [outside(path, kind)] * length + [next(tissue)] * 12
        kept = through_gate(
            [Monitor.showing(layout, drifting(s, n), BORDERS[0]) for n, s in enumerate(stills)]
        )
        shown = [mask.any() for mask in kept]
        blanked.append(not any(shown[before : before + length]))
        delays.append([*shown[before + length :], True].index(True) / FPS)
    yield "Stretches outside the body blanked in every frame", counted(blanked)
    yield "Mucosa shown again within a third of a second", counted([delay <= 1 / 3 for delay in delays])
    for seed, still in enumerate(islice(tissue, 50)):
        monitors = [Monitor.showing(layout, drifting(still, index), BORDERS[0]) for index in range(28)]
        for monitor in monitors[(start := int(rng.integers(2, 12))) : start + 12]:
            monitor.write_over_view(np.random.default_rng(seed))
        caught.append(not any(map(Monitor.leaks, monitors, through_gate(monitors))))
    yield "Pop-ups of half a second blanked in every frame", counted(caught)


def cost(data: Path) -> Iterator[Row]:
    """`keep_border` leaves the gate out of the video, and blanks nothing."""
    model, clip = mucosa.load("polyp"), list(mucosa.read_frames(data / "video/sessile.mp4"))
    for layout in (LAYOUTS[2], LAYOUTS[0]):
        with tempfile.TemporaryDirectory() as folder:
            with VideoWriter(video := Path(folder, "exam.mp4")) as writer:
                for index, frame in enumerate(clip + clip[::-1]):
                    writer.write(Monitor.showing(layout, frame.rgb, BORDERS[0]).rgb, index / FPS)
            seconds: dict[bool, list[float]] = {True: [], False: []}
            for run, keep_border in enumerate([True, False] * 3):
                began = time.process_time()
                mucosa.segment(video, Path(folder, str(run)), model=model, keep_border=keep_border)
                seconds[keep_border].append(time.process_time() - began)
        without, gated = min(seconds[True]), min(seconds[False])
        yield (
            f"CPU time added to `segment`, {layout.size[1]}p",
            f"{gated / without - 1:.0%} of {without:.1f} s",
        )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--split", choices=("test", "held-out"), default="test")
    arguments.add_argument("--only", choices=("names", "outside", "real", "videos", "cost"), nargs="+")
    chosen = arguments.parse_args()
    pictures = Pictures(chosen.data, chosen.split)
    parts = {
        "names": names(pictures, np.random.default_rng([0, len(chosen.split)])),
        "outside": outside_stills(pictures),
        "real": real_frames(pictures),
        "videos": videos(pictures, np.random.default_rng([1, len(chosen.split)])),
        "cost": cost(chosen.data),
    }
    print(machine())
    print_table(("Measure", "Result"), (row for name in chosen.only or parts for row in parts[name]))


if __name__ == "__main__":
    main()
