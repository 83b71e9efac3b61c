"""How soon findings are raised, how often they are false, and how many each real clip gives."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from common import parser, print_table
from panning import PAN_S, PAN_SIDE, pan

import mucosa
from mucosa.core.frame import Frame, Pixels
from mucosa.core.view import FieldOfView
from mucosa.data.dataset import open_dataset
from mucosa.media.stills import read_image, read_mask
from mucosa.phantoms.polyp import PolypPhantom
from mucosa.polyps.finding import Finding
from mucosa.polyps.tracker import Tracker

MONTAGE, MONTAGE_S = "kvasir-seg", 2


def findings_in(results: Iterable[mucosa.Segmentation]) -> list[Finding]:
    tracker = Tracker()
    for result in results:
        tracker.update(result)
    return tracker.findings


def on_phantom(model: mucosa.Segmenter, phantom: PolypPhantom) -> tuple[float, int, int, int]:
    """Seconds from clear view to an outline; findings; those raised, and frames outlined, while away."""
    tracker, clear_s, outlined_s, raised_away, outlined_away = Tracker(), np.inf, np.inf, 0, 0
    shots = list(phantom)
    for shot, result in zip(shots, model.stream(shot.frame for shot in shots), strict=True):
        tracked = tracker.update(result)
        if shot.is_clear:
            clear_s = min(clear_s, tracked.time_s)
            if any(covers(seen.outline, shot.mask) for seen in tracked.sightings):
                outlined_s = min(outlined_s, tracked.time_s)
        elif not shot.mask.any():
            raised_away += len(tracked.raised)
            outlined_away += any(not seen.is_held for seen in tracked.sightings)
    return outlined_s - clear_s, len(tracker.findings), raised_away, outlined_away


def covers(outline: np.ndarray, mask: Pixels) -> bool:
    inside = cv2.fillPoly(np.zeros_like(mask), [outline.round().astype(np.int32)], 1)
    return np.count_nonzero(inside & mask) >= 0.3 * np.count_nonzero(mask)


def phantom_table(model: mucosa.Segmenter, seeds: int) -> None:
    rows = []
    for seed in range(seeds):
        fps = (30, 25)[seed % 2]
        delay_s, *counts = on_phantom(model, PolypPhantom(fps=fps, seed=seed))
        delay = "missed" if np.isinf(delay_s) else f"{delay_s * 1000:.0f} ms"
        rows.append((f"seed {seed}, {fps} fps", delay, *counts))
    print_table(
        ("Phantom", "Clear view to outline", "Findings", "Raised while away", "Frames outlined while away"),
        rows,
    )


def panning_table(model: mucosa.Segmenter, dataset: Path, split: str) -> None:
    counts: dict[str, list[int]] = {}
    view = FieldOfView.whole((PAN_SIDE, PAN_SIDE))
    for seed, sample in enumerate(open_dataset(dataset).split(split)):
        if not read_mask(sample.mask).any():
            found = findings_in(model.session().stream(pan(read_image(sample.image), seed), view, True))
            counts.setdefault(sample.attributes.get("source", dataset.name), []).append(len(found))
    rows = [
        (source, len(found), np.count_nonzero(found), f"{np.mean(found) * 60 / PAN_S:.1f}")
        for source, found in counts.items()
    ]
    title = f"Panning over polyp-free {split} frames"
    print_table((title, f"Clips of {PAN_S} s", "With a finding", "False findings a minute"), rows)


def montage_table(model: mucosa.Segmenter, dataset: Path, split: str) -> None:
    """Videos of eight polyps, one after another. A merged one has only an earlier one's finding."""
    samples = [
        each for each in open_dataset(dataset).split(split) if each.attributes.get("source") == MONTAGE
    ]
    view, outcomes = FieldOfView.whole((PAN_SIDE, PAN_SIDE)), Counter()
    for group in (samples[first : first + 8] for first in range(0, min(len(samples), 48), 8)):
        pans = (pan(read_image(sample.image), seed, seconds=MONTAGE_S) for seed, sample in enumerate(group))
        frames = (Frame(each.rgb, "montage", n, n / 25) for n, each in enumerate(chain.from_iterable(pans)))
        found = findings_in(model.session().stream(frames, view, True))
        for start_s in range(0, len(group) * MONTAGE_S, MONTAGE_S):
            end_s = start_s + MONTAGE_S
            is_own = any(start_s <= each.start_s < end_s for each in found)
            is_shown = any(first < end_s and last >= start_s for each in found for first, last in each.spans)
            outcomes["own" if is_own else "merged" if is_shown else "missed"] += 1
        outcomes["findings"] += len(found)
    print_table(
        (f"Polyps of {MONTAGE} in montages", "With a finding of their own", "Merged", "Missed", "Findings"),
        [(split, *(outcomes[name] for name in ("own", "merged", "missed", "findings")))],
    )


def clip_table(model: mucosa.Segmenter, folder: Path) -> None:
    def spans(clip: Path, skip_quiet: bool) -> str:
        found = findings_in(model.session().stream(mucosa.read_frames(clip), skip_quiet=skip_quiet))
        return ", ".join(f"{each.start_s:.2f} to {each.end_s:.2f}" for each in found)

    rows = [(clip.name, spans(clip, True), spans(clip, False)) for clip in sorted(folder.glob("*.mp*"))]
    print_table(("Clip with one polyp", "Findings, in seconds", "With every frame looked at"), rows)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--dataset", type=Path, help="an imported dataset with polyp-free frames")
    options.add_argument("--split", default="test")
    options.add_argument("--model", action="append", help="may be repeated (default: polyp)")
    options.add_argument("--phantoms", type=int, default=4)
    arguments = options.parse_args()
    for name in arguments.model or ["polyp"]:
        print(f"`{name}`", end="\n\n")
        model = mucosa.load(name)
        phantom_table(model, arguments.phantoms)
        if arguments.dataset:
            print()
            panning_table(model, arguments.dataset, arguments.split)
            print()
            montage_table(model, arguments.dataset, arguments.split)
        print()
        clip_table(model, arguments.data / "video")
        print()


if __name__ == "__main__":
    main()
