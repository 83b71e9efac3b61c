"""`mucosa score`: its speed beside the paper's DeepLabv3, its memory, and its steadiness across exports."""

import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from common import MUCOSA, machine, measure, parser, print_table
from PIL import Image

import mucosa
from mucosa.core.parallel import usable_cores

CROP = (32, 32, 544, 544)
PAPER_BATCHES = (1, 8)
PAPER_FRAMES = 16


def make_study(folder: Path, exports: list[Path], frames: int) -> Path:
    """The real 576 px exports over and over. Every file is read and decoded anew."""
    folder.mkdir()
    for number in range(frames):
        path = folder / f"{number}.jpg"
        if number < len(exports):
            shutil.copyfile(exports[number], path)
        else:
            path.hardlink_to(folder / f"{number % len(exports)}.jpg")
    return folder


def make_varied_study(folder: Path, exports: list[Path], frames: int) -> Path:
    """No two frames are alike: each export is turned and dimmed in its own way, and compressed as it was."""
    folder.mkdir()
    originals = [(image.quantization, np.asarray(image)) for image in map(Image.open, exports)]
    for number in range(frames):
        repeat, index = divmod(number, len(exports))
        tables, rgb = originals[index]
        varied = cv2.convertScaleAbs(np.rot90(rgb, repeat), alpha=1 - 0.2 * number / frames)
        Image.fromarray(varied).save(folder / f"{number}.jpg", qtables=tables)
    return folder


def paper_scorer():
    """Ju et al.'s path from files to VS, in eager torch. Its weights are random, which costs the same."""
    import torch

    from mucosa.training.networks.network import build_network
    from mucosa.training.recipe import load_recipe

    torch.set_num_threads(usable_cores())
    recipe = load_recipe("ju2022-deeplabv3")
    size = recipe.input.size
    network = build_network(recipe.network.model_copy(update={"pretrained": False}), 3, size).eval()

    @torch.inference_mode()
    def score(files: list[Path], batch: int) -> float:
        shares = []
        for start in range(0, len(files), batch):
            pictures = [
                Image.open(file).crop(CROP).resize((size, size), Image.Resampling.BILINEAR)
                for file in files[start : start + batch]
            ]
            classes = network(torch.from_numpy(np.stack(pictures))).argmax(dim=1)
            shares += (classes == 0).float().mean(dim=(1, 2)).tolist()
        return float(np.mean(shares))

    return score


def rate(frames: int, function, *arguments, **options) -> float:
    began = time.perf_counter()
    function(*arguments, **options)
    return frames / (time.perf_counter() - began)


def speed(scratch: Path, exports: list[Path], model: str, frames: int, rounds: int) -> None:
    study, paper, files = (
        make_varied_study(scratch / "speed", exports, frames),
        paper_scorer(),
        exports[:PAPER_FRAMES],
    )
    paper(files[:2], 1)
    batch = max(PAPER_BATCHES, key=lambda batch: rate(len(files), paper, files, batch))
    theirs, ours = [], []
    for turn in range(rounds):
        theirs.append(rate(len(files), paper, files, batch))
        ours.append(rate(frames, mucosa.score, study, scratch / f"speed-{turn}", model=model))
    rows = [
        (f"DeepLabv3 / ResNet50, eager torch, batch {batch}", theirs),
        (f"`mucosa.score` on {frames:,} frames that all differ, with loading and the report", ours),
    ]
    print_table(
        ("File to score", f"Frames a second, median of {rounds}", "Range", "Ratio"),
        [
            (name, f"{median(r):.1f}", f"{min(r):.1f} to {max(r):.1f}", f"{median(r) / median(theirs):.0f}x")
            for name, r in rows
        ],
    )


def memory(scratch: Path, exports: list[Path], model: str, lengths: list[int]) -> None:
    rows = []
    for frames in lengths:
        study, output = make_study(scratch / f"study-{frames}", exports, frames), scratch / f"out-{frames}"
        seconds, megabytes = measure([*MUCOSA, "score", study, "-o", output, "--model", model])
        report = (output / "report.html").stat().st_size / 1e6
        rows.append(
            (f"{frames:,}", f"{seconds:.0f}", f"{frames / seconds:.0f}", f"{megabytes:.0f}", f"{report:.2f}")
        )
    print_table(("Frames", "Seconds", "Frames a second", "Peak memory, MB", "Report, MB"), rows)


def steadiness(scratch: Path, exports: list[Path], model: str) -> None:
    """Each picture is scored alone, so that no other frame helps to find its field of view."""
    segmenter = mucosa.load(model)
    forms = {
        "cropped to 512 px": lambda image: image.crop(CROP),
        "cropped, resized to 320 px": lambda image: image.crop(CROP).resize((320, 320)),
        "cropped, resized to 224 px": lambda image: image.crop(CROP).resize((224, 224)),
        "with its border, resized to 360 px": lambda image: image.resize((360, 360)),
    }
    raw = np.array([mucosa.score(file, model=segmenter).score for file in exports])
    rows = []
    for name, change in forms.items():
        scores = []
        for file in exports:
            change(Image.open(file)).save(scratch / "changed.png", compress_level=1)
            scores.append(mucosa.score(scratch / "changed.png", model=segmenter).score)
        gaps = np.abs(scores - raw)
        rows.append((name, f"{gaps.mean():.3f}", f"{gaps.max():.3f}", f"{abs(np.mean(scores - raw)):.3f}"))
    print_table((f"{len(exports)} raw exports", "Mean change a frame", "Largest", "Change of their VS"), rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="capsule")
    arguments.add_argument("--only", choices=("speed", "memory", "steadiness"))
    arguments.add_argument("--frames", type=int, default=2000, help="frames in each round of the speed test")
    arguments.add_argument("--rounds", type=int, default=3)
    arguments.add_argument(
        "--lengths", type=int, nargs="+", default=[2000, 20000], help="for the memory test"
    )
    options = arguments.parse_args()
    exports = sorted((options.data / "capsule" / "raw-576").glob("*.jpg"))
    parts = {
        "steadiness": (steadiness, ()),
        "speed": (speed, (options.frames, options.rounds)),
        "memory": (memory, (options.lengths,)),
    }
    print(machine())
    with TemporaryDirectory() as scratch:
        for name, (part, settings) in parts.items():
            if options.only in (None, name):
                print()
                part(Path(scratch), exports, options.model, *settings)


if __name__ == "__main__":
    main()
