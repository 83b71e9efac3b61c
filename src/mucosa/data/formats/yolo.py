"""YOLO text files: a class number and a polygon, or a box, on each line, in shares of the picture's size."""

import re
from functools import partial
from pathlib import Path

from mucosa.data.formats import layout
from mucosa.data.formats.canvas import Canvas, pairs
from mucosa.data.formats.item import EXPORT, Found, Item, LabelMap, MaskValue, Shape, Truth
from mucosa.data.formats.label_maps import nearest_above, read_label_maps, read_lines
from mucosa.data.formats.tree import Tree

_STARTS_WITH_NUMBERS = re.compile(rb"(\xef\xbb\xbf)?\s*(\d+(\.0*)?[ \t]+-?[\d.]+[\s\d.eE-]*($|\n)|$)")
_ORIENTED = re.compile(r"((?:-?\d{1,5}(?:\.\d*)?\s+){8})([^\W\d]\S*)(?:\s+\d)?")
"""YOLOv5's oriented boxes: four corners in pixels, the class's name, and how difficult it is."""


def find(tree: Tree, pictures: list[Path], found: Found) -> set[Path]:
    """Returns the folders in YOLO's own layout, where a picture without a text file is a negative."""
    texts = (path for path in tree.with_suffix(".txt") if not layout.is_paperwork(path))
    files = {path: path for path in texts if _holds_labels(tree, path)}
    paired = tree.pair(files, pictures, found)
    lists = tree.named(*layout.CLASS_LISTS) + tree.with_suffix(".yaml", ".yml")
    label_maps = read_label_maps(lists if paired else [], found)
    annotated = {item.image.stem for item in found.items}
    for path in files:
        if path in paired:
            draw = partial(_draw, path, nearest_above(path, label_maps))
            found.items.append(Item(paired[path], path, "YOLO", draw))
        elif paired and path not in found.explained and path.stem not in annotated:
            found.refuse(path, "YOLO labels without a picture of the same name")
    return {picture.parent for picture in paired.values() if label_maps}


def _holds_labels(tree: Tree, path: Path) -> bool:
    """Tells labels from notes."""
    if "labels" in map(str.lower, tree.relative(path).parts) and tree.index.find(path.stem):
        return True
    try:
        with path.open("rb") as file:
            start = file.read(256)
    except OSError:
        return True  # Reported when it is read.
    is_known = _STARTS_WITH_NUMBERS.match(start) or _ORIENTED.match(start.decode("utf-8-sig", "ignore"))
    return bool(is_known) and bool(start.strip() or tree.index.find(path.stem))


def _draw(path: Path, label_map: LabelMap | None, shape: Shape) -> Truth:
    canvas = Canvas(shape)
    height, width = shape
    for line in read_lines(path):
        if oriented := _ORIENTED.fullmatch(line):
            canvas.area(oriented[2], pairs(list(map(float, oriented[1].split()))))
            continue
        number, shares = _parsed(line)
        if label_map and number not in label_map.by_value:
            raise ValueError(f"class {number} is not in the list of names")
        # Without names, the classes are like a mask's values. YOLO has no background, so they start at 1.
        label = label_map.by_value[number] if label_map else MaskValue(number + 1, None)
        points = [(x * width, y * height) for x, y in pairs(shares)]
        if len(points) == 2:
            (x, y), (across, down) = points
            canvas.box(label, x - across / 2, y - down / 2, x + across / 2, y + down / 2)
        else:
            canvas.area(label, points)
    return canvas.truth()


def _parsed(line: str) -> tuple[int, list[float]]:
    try:
        number, *shares = map(float, line.split())
    except ValueError as error:
        raise ValueError(f"{line[:40]!r} is not YOLO; {EXPORT}") from error
    if not number.is_integer() or number < 0:
        raise ValueError(f"{number} is not a class number")
    if not all(-0.5 <= share <= 1.5 for share in shares):
        raise ValueError(f"YOLO's coordinates are shares of the picture's size, from 0 to 1; {EXPORT}")
    return int(number), shares
