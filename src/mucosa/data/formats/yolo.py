"""YOLO text files: a class number and a polygon, or a box, on each line, in shares of the picture's size."""

import re
from functools import partial
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict

from mucosa.core.errors import InputError
from mucosa.core.files import read_bytes, validated
from mucosa.data.formats import layout
from mucosa.data.formats.canvas import Canvas, pairs
from mucosa.data.formats.item import Found, Item, LabelMap, MaskValue, Shape, Truth
from mucosa.data.formats.label_maps import NAME_LISTS, nearest_above, read_label_map, read_lines
from mucosa.data.formats.tree import Tree

_MAX_YAML_BYTES = 2**20
_STARTS_WITH_NUMBERS = re.compile(rb"(\xef\xbb\xbf)?\s*(\d+(\.0*)?[ \t]+-?[\d.]+[\s\d.eE-]*($|\n)|$)")


class _Description(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    names: dict[int, str] | list[str]


def find(tree: Tree, pictures: list[Path], found: Found) -> None:
    texts = [path for path in tree.with_suffix(".txt") if path.name.lower() not in NAME_LISTS]
    files = [path for path in texts if not layout.split_named(path.stem) and _holds_labels(tree, path)]
    paired = tree.pair(files, pictures, found)
    label_maps = _label_maps(tree, found) if paired else {}
    annotated = {item.image.stem for item in found.items}
    for path in files:
        if path in paired:
            label_map = nearest_above(path, label_maps)
            found.items.append(Item(paired[path], path, "YOLO", partial(_draw, path, label_map)))
        elif paired and path not in found.explained and path.stem not in annotated:
            found.problems.append(InputError(path, "YOLO labels without a picture of the same name"))
    if label_maps:  # In YOLO's own layout, a picture without a text file is how a negative is given.
        folders = {picture.parent for picture in paired.values()}
        others = set(pictures) - {item.image for item in found.items} - found.explained
        found.items += [Item(path) for path in sorted(others) if path.parent in folders]


def _holds_labels(tree: Tree, path: Path) -> bool:
    """Tells labels from notes."""
    if "labels" in map(str.lower, tree.relative(path).parts) and tree.index.find(path.stem):
        return True
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError:
        return True  # Reported when it is read.
    return bool(_STARTS_WITH_NUMBERS.match(start)) and bool(start.strip() or tree.index.find(path.stem))


def _label_maps(tree: Tree, found: Found) -> dict[Path, LabelMap]:
    label_maps = {}
    for path in tree.named(*NAME_LISTS) + tree.with_suffix(".yaml", ".yml"):
        with found.reporting():
            if label_map := read_label_map(path) if path.name.lower() in NAME_LISTS else _read_yaml(path):
                label_maps[path.parent] = label_map
    found.labels += [name for label_map in label_maps.values() for name in label_map.by_value.values()]
    return label_maps


def _read_yaml(path: Path) -> LabelMap | None:
    data = read_bytes(path, _MAX_YAML_BYTES)
    try:
        document = yaml.safe_load(data)
    except Exception as error:  # PyYAML passes on whatever converting a value raises.
        raise InputError(path, f"not valid YAML ({' '.join(str(error).split())})") from error
    if not isinstance(document, dict) or "names" not in document:
        return None
    names = validated(_Description, document, path).names
    return LabelMap(dict(sorted(names.items()) if isinstance(names, dict) else enumerate(names)))


def _draw(path: Path, label_map: LabelMap | None, shape: Shape) -> Truth:
    canvas = Canvas(shape)
    height, width = shape
    for line in read_lines(path):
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
        raise ValueError(f"{line[:40]!r} is not a class number and coordinates") from error
    if not number.is_integer() or number < 0:
        raise ValueError(f"{number} is not a class number")
    if not all(-0.5 <= share <= 1.5 for share in shares):
        raise ValueError("coordinates must be shares of the picture's size, from 0 to 1")
    return int(number), shares
