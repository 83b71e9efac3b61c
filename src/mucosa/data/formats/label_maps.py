"""The files and options that name classes: lists of names, and maps from colours to names."""

from collections.abc import Mapping
from pathlib import Path

import yaml
from PIL import ImageColor
from pydantic import BaseModel, ConfigDict

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import read_bytes, validated
from mucosa.core.labels import POLYP, Colour, label_key
from mucosa.core.tables.table import read_table
from mucosa.data.formats.item import Found, LabelMap

_MAX_YAML_BYTES = 2**20
MAX_TEXT_BYTES = 16 * 2**20
IGNORED = "__ignore__"
BACKGROUND = POLYP.names[0]


class _Names(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    names: dict[int, str] | list[str]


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


def read_label_maps(paths: list[Path], found: Found) -> dict[Path, LabelMap]:
    """The class lists by folder. Their names join `found.labels`."""
    label_maps = {}
    for path in paths:
        with found.reporting():
            is_list = path.suffix.lower() in (".txt", ".names")
            if label_map := _read_list(path) if is_list else _read_numbered(path):
                label_maps[path.parent] = label_map
                found.labels += label_map.by_value.values()
    return label_maps


def _read_numbered(path: Path) -> LabelMap | None:
    """Roboflow's `_classes.csv`, or the `names` of YOLO's YAML file."""
    if path.suffix.lower() == ".csv":
        rows = read_table(path, ("pixel value", "class")).rows
        document = {"names": {row.cells["pixel value"]: row.cells["class"] for row in rows}}
    else:
        data = read_bytes(path, _MAX_YAML_BYTES)
        try:
            document = yaml.safe_load(data)
        except Exception as error:  # PyYAML passes on whatever converting a value raises.
            raise InputError(path, f"not valid YAML ({' '.join(str(error).split())})") from error
    if not isinstance(document, dict) or "names" not in document:
        return None
    names = validated(_Names, document, path).names
    return LabelMap(dict(sorted(names.items()) if isinstance(names, dict) else enumerate(names)))


def _read_list(path: Path) -> LabelMap:
    """One name a line, in index order; or CVAT's `name:red,green,blue::`."""
    lines = [line for line in read_lines(path) if not line.startswith("#")]
    has_fields = all(":" in line for line in lines) or any("::" in line for line in lines)
    if path.name.lower() != "labelmap.txt" or not has_fields:
        return LabelMap(dict(enumerate(lines[lines[:1] == [IGNORED] :])))  # LabelMe lists that first.
    label_map = LabelMap()
    for index, line in enumerate(lines):
        try:
            name, colour, *_ = line.split(":")
            label_map.by_value[index] = label_map.by_colour[_parse_colour(colour)] = name
        except (ValueError, MucosaError) as error:
            raise InputError(path, f"{line[:60]!r} is not of the form name:red,green,blue::") from error
    return label_map


def parse_colours(names: Mapping[str, str]) -> dict[Colour, str]:
    """To the web, green is 0,128,0. To those who publish masks it is 0,255,0, so it stands for both."""
    colours = {_parse_colour(colour): name for colour, name in names.items()}
    for colour in (colour for colour in names if label_key(colour) == "green"):
        colours.setdefault((0, 255, 0), names[colour])
    return colours


def _parse_colour(text: str) -> Colour:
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
