"""COCO instance files: polygons, both run-length encodings, and boxes where there is nothing better."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from mucosa.core.errors import InputError
from mucosa.core.files import validated
from mucosa.data.formats import layout, run_lengths
from mucosa.data.formats.canvas import Canvas, Coordinate, pairs
from mucosa.data.formats.item import Found, Item, Shape, Truth, check_size
from mucosa.data.formats.tree import Tree


class _Entry(BaseModel):
    """Tools write ids as numbers or as text."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Image(_Entry):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(_Entry):
    id: str
    name: str
    supercategory: str | None = None


class _File(_Entry):
    images: list[_Image] = Field(fail_fast=True)
    categories: list[_Category] = Field(fail_fast=True)
    annotations: list[Any]
    """Checked picture by picture, so that one bad entry costs one picture."""


_Numbers = Annotated[list[Coordinate], Field(fail_fast=True)]


class _Runs(_Entry):
    size: tuple[int, int]
    counts: Annotated[list[int], Field(fail_fast=True)] | str


class _Annotation(_Entry):
    category_id: str
    segmentation: list[_Numbers] | None = Field(None, fail_fast=True)
    runs: _Runs | None = None
    bbox: _Numbers | None = None

    @model_validator(mode="before")
    @classmethod
    def _by_kind(cls, entry: dict[str, Any]) -> dict[str, Any]:
        """Run lengths, polygons and a lone polygon share one key. Told apart, a fault is named plainly."""
        outline = entry.get("segmentation")
        if isinstance(outline, dict):
            return entry | {"segmentation": None, "runs": outline}
        is_lone = isinstance(outline, list) and outline and not isinstance(outline[0], list)
        return entry | {"segmentation": [outline] if is_lone else outline, "runs": None}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations"} <= document.keys()


def find(tree: Tree, path: Path, document: dict[str, Any], found: Found) -> None:
    file = validated(_File, document, path)
    annotations: dict[str, list[Any]] = {image.id: [] for image in file.images}
    if len(annotations) < len(file.images):
        raise InputError(path, "two of its images have the same id")
    for number, entry in enumerate(file.annotations):
        image_id = str(entry.get("image_id")) if isinstance(entry, dict) else None
        if image_id in annotations:
            annotations[image_id].append(entry)
        else:
            found.problems.append(InputError(path, f"annotations.{number} belongs to no listed image"))
    names = {category.id: category.name for category in file.categories}
    # Some tools list the parent of the real categories as a category too.
    parents = {each.supercategory for each in file.categories if each.supercategory != each.name}
    found.labels += [name for name in names.values() if name not in parents]
    split = layout.split_among([*re.split(r"[ _.-]", path.stem), *tree.relative(path).parts[:-1]])
    for image in file.images:
        with found.reporting():
            picture = tree.locate(image.file_name, path, split)
            if picture is None:
                raise InputError(
                    path, f"its picture {image.file_name} is missing; --images says where to look"
                )
            draw = partial(_draw, path, image, annotations[image.id], names)
            found.items.append(Item(picture, path, "COCO", draw, split))


def _draw(path: Path, image: _Image, entries: list[Any], names: dict[str, str], shape: Shape) -> Truth:
    try:
        canvas = Canvas(shape, (image.height, image.width))
        for entry in entries:
            annotation = validated(_Annotation, entry, path)
            if annotation.category_id not in names:
                raise ValueError(f"category {annotation.category_id} is not listed")
            _draw_annotation(canvas, names[annotation.category_id], annotation)
    except (InputError, ValueError) as error:
        raise InputError(path, f"{image.file_name}: {getattr(error, 'reason', error)}") from error
    return canvas.truth()


def _draw_annotation(canvas: Canvas, label: str, annotation: _Annotation) -> None:
    if annotation.runs:
        check_size(annotation.runs.size, canvas.shape, "a run-length mask")
        canvas.bitmap(label, run_lengths.decode(annotation.runs.counts, canvas.shape))
    elif annotation.segmentation and any(annotation.segmentation):
        for polygon in annotation.segmentation:
            canvas.area(label, pairs(polygon))
    elif annotation.bbox and len(annotation.bbox) == 4:
        x, y, width, height = annotation.bbox
        canvas.box(label, x, y, x + width, y + height)
    else:
        raise ValueError("an annotation has neither a segmentation nor a box")
