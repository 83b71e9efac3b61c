"""Time and peak memory of `mucosa import`, on Kvasir-SEG and on ten times as many pictures."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from common import MUCOSA, machine, measure, parser, print_table

from mucosa.core.parallel import map_ahead


def add_turned_copies(kvasir: Path, source: Path, start: int, stop: int) -> None:
    """Pictures `start` to `stop`: Kvasir-SEG as published, then turned by steps that make new pictures."""
    names = sorted(path.name for path in (kvasir / "images").iterdir())

    def add(number: int) -> None:
        turn, index = divmod(number, len(names))
        for kind in ("images", "masks"):
            original, copy = kvasir / kind / names[index], source / kind / f"{number}.jpg"
            copy.parent.mkdir(parents=True, exist_ok=True)
            if turn:
                pixels = cv2.imread(str(original))
                height, width = pixels.shape[:2]
                matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 33 * turn, 1.2)
                turned = cv2.warpAffine(pixels, matrix, (width, height))
                if kind == "masks":  # Or a lesion turned out of the picture leaves a faint, ambiguous trace.
                    turned = cv2.threshold(turned, 127, 255, cv2.THRESH_BINARY)[1]
                cv2.imwrite(str(copy), turned)
            else:
                shutil.copyfile(original, copy)

    list(map_ahead(add, range(start, stop)))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000], help="numbers of pictures")
    options = arguments.parse_args()
    rows, made = [], 0
    with TemporaryDirectory() as temporary:
        source = Path(temporary) / "source"
        for size in sorted(options.sizes):
            add_turned_copies(options.data / "kvasir-seg", source, made, size)
            made = size
            seconds, megabytes = measure([*MUCOSA, "import", source, "-o", Path(temporary) / str(size)])
            rows.append([f"{size:,}", f"{seconds:.1f}", f"{size / seconds:.0f}", f"{megabytes:.0f}"])
    print(f"JPEG pictures and JPEG masks of about 620 x 530 pixels, on {machine()}\n")
    print_table(["Pictures", "Seconds", "Pictures a second", "Peak memory (MB)"], rows)


if __name__ == "__main__":
    main()
