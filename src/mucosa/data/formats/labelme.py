"""LabelMe's JSON files, drawn as LabelMe's own exports draw them."""

import math
from base64 import b64decode
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, get_args

import numpy as np
from pydantic import BaseModel, Field

from mucosa.core.errors import InputError
from mucosa.core.files import read_json, validated
from mucosa.data.formats.canvas import MAX_POINTS, MAX_SHAPES, Canvas, Coordinate
from mucosa.data.formats.item import Found, Item, Shape, Truth
from mucosa.data.formats.tree import Tree
from mucosa.media.stills import open_image

LABELS_KEY = "mucosa_labels"
"""Our own files list the task's classes here, since a frame may show few of them. LabelMe keeps the key."""
_LINE_WIDTH = 10
_POINT_RADIUS = 5
_POINTS_OF = {"rectangle": (2, 4), "circle": (2,), "line": (2,), "mask": (2,)}
_Polygon = Literal["polygon", "oriented_rectangle", "rotation", "quadrilateral"]
"""The last two are X-AnyLabeling's."""
_Kind = Literal[_Polygon, "rectangle", "circle", "line", "linestrip", "point", "points", "mask"]


class _Shape(BaseModel):
    label: str = Field(coerce_numbers_to_str=True)
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=MAX_POINTS, fail_fast=True)
    shape_type: _Kind | None = None
    mask: str | None = None


class _File(BaseModel):
    shapes: list[_Shape] = Field(max_length=MAX_SHAPES, fail_fast=True)
    flags: dict[str, Any] | None = None
    imageHeight: int | None = None
    imageWidth: int | None = None


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and ("shapes" in document or "imagePath" in document)


def find(tree: Tree, path: Path, document: dict[str, Any], found: Found) -> None:
    reference = str(document.get("imagePath") or "")
    is_embedded = bool(document.get("imageData"))
    image = _picture(tree, path, reference)
    if image is None and not is_embedded:
        raise InputError(path, f"its picture {reference} is missing")
    image = image or path.with_suffix(PureWindowsPath(reference).suffix[:5].replace("\0", "") or ".png")
    embedded = (lambda: _decoded(read_json(path)["imageData"], path, "imageData")) if is_embedded else None
    if isinstance(labels := document.get(LABELS_KEY), list):
        found.labels += [name for name in labels if isinstance(name, str) and name not in found.labels]
    found.items.append(Item(image, path, "LabelMe", partial(_draw, path), embedded=embedded))


def _picture(tree: Tree, path: Path, reference: str) -> Path | None:
    """A picture beside the file and named like it wins: renaming the pair leaves `imagePath` stale."""
    beside = tree.beside(path)
    named = [each for each in beside if each.name == PureWindowsPath(reference).name]
    return named[0] if named else beside[0] if len(beside) == 1 else tree.locate(reference, path)


def _decoded(text: Any, path: Path, field: str) -> bytes:
    try:
        return b64decode(text)
    except (ValueError, TypeError) as error:
        raise InputError(path, f"its {field} is not valid base64") from error


def _draw(path: Path, shape: Shape) -> Truth:
    file = validated(_File, read_json(path), path)
    canvas = Canvas(shape, (file.imageHeight, file.imageWidth))
    for each in file.shapes:
        kind = each.shape_type or "polygon"
        if kind in _POINTS_OF and len(each.points) not in _POINTS_OF[kind]:
            raise ValueError(f"a {kind} of {each.label!r} cannot have {len(each.points)} points")
        _draw_shape(canvas, kind, each, path)
    return canvas.truth(tags=[name for name, is_set in (file.flags or {}).items() if is_set])


def _draw_shape(canvas: Canvas, kind: str, shape: _Shape, path: Path) -> None:
    label, points = shape.label, shape.points
    xs, ys = zip(*points, strict=True)
    if kind in get_args(_Polygon):
        canvas.polygon(label, points)
    elif kind == "mask":
        with open_image(path, _decoded(shape.mask, path, "mask")) as image:
            canvas.bitmap(label, np.asarray(image.convert("L")), (int(min(xs)), int(min(ys))))
    elif kind == "rectangle":
        canvas.pen.rectangle((min(xs), min(ys), max(xs), max(ys)), value := canvas.value(label), value)
    elif kind == "circle":
        canvas.pen.circle(points[0], math.dist(*points), value := canvas.value(label), value)
    elif kind in ("line", "linestrip"):
        canvas.pen.line(points, canvas.value(label), _LINE_WIDTH)
    else:
        for point in points:
            canvas.pen.circle(point, _POINT_RADIUS, value := canvas.value(label), value)
