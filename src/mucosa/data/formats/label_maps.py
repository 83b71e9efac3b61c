"""The files and options that name classes: lists of names, and maps from colours to names."""

from collections.abc import Mapping
from pathlib import Path

from PIL import ImageColor

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import read_bytes
from mucosa.core.labels import POLYP, Colour, label_key
from mucosa.data.formats.item import LabelMap

NAME_LISTS = ("class_names.txt", "label_names.txt", "classes.txt", "labels.txt", "labelmap.txt", "obj.names")
MAX_TEXT_BYTES = 16 * 2**20
IGNORED = "__ignore__"
BACKGROUND = POLYP.names[0]


def is_class_0(name: str) -> bool:
    return label_key(name).strip("_") in (BACKGROUND, "bg", "clean")


def is_ignored(name: str) -> bool:
    return label_key(name) in (IGNORED, "_ignore_")


def read_lines(path: Path) -> list[str]:
    """The lines that hold something, stripped."""
    try:
        text = read_bytes(path, MAX_TEXT_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(path, "not UTF-8 text; save it as UTF-8") from error
    return [line.strip() for line in text.splitlines() if line.strip()]


def read_label_map(path: Path) -> LabelMap:
    """One name a line, in index order; or CVAT's `name:red,green,blue::`."""
    lines = [line for line in read_lines(path) if not line.startswith("#")]
    has_fields = all(":" in line for line in lines) or any("::" in line for line in lines)
    if path.name.lower() == "labelmap.txt" and has_fields:
        return _cvat_map(path, lines)
    # LabelMe's own list starts with this label, which has no index.
    return LabelMap(dict(enumerate(lines[1:] if lines[:1] == [IGNORED] else lines)))


def _cvat_map(path: Path, lines: list[str]) -> LabelMap:
    label_map = LabelMap()
    for index, line in enumerate(lines):
        try:
            name, colour, *_ = line.split(":")
            label_map.by_value[index] = label_map.by_colour[parse_colour(colour)] = name
        except (ValueError, MucosaError) as error:
            raise InputError(path, f"{line[:60]!r} is not of the form name:red,green,blue::") from error
    return label_map


def parse_colour(text: str) -> Colour:
    """`#ff0000`, `red`, `255,0,0`, or a grey level such as `128`."""
    parts = text.replace(",", " ").split()
    try:
        if all(part.isdecimal() for part in parts):
            red, green, blue = bytes(map(int, parts * 3 if len(parts) == 1 else parts))
        else:
            red, green, blue = ImageColor.getrgb(text.strip())[:3]
    except ValueError as error:
        raise MucosaError(f"{text!r} is not a colour; write #ff0000, red, 255,0,0 or a grey level") from error
    return red, green, blue


def nearest_above(path: Path, by_folder: Mapping[Path, LabelMap]) -> LabelMap | None:
    """The entry of the closest folder that holds `path`."""
    folders = path.parents if by_folder else ()
    return next((by_folder[folder] for folder in folders if folder in by_folder), None)
