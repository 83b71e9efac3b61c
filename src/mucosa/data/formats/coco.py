"""COCO instance files: polygons, both run-length encodings, and boxes where there is nothing better."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, ConfigDict, Field, model_validator

from mucosa.core.errors import InputError
from mucosa.core.files import validated
from mucosa.data.formats import layout, run_lengths
from mucosa.data.formats.canvas import Canvas, Coordinate, pairs
from mucosa.data.formats.item import Found, Item, Shape, Truth, check_size
from mucosa.data.formats.tree import Tree

_Numbers = Annotated[list[Coordinate], Field(fail_fast=True)]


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


class _Runs(_Entry):
    size: tuple[int, int]
    counts: Annotated[list[int], Field(fail_fast=True)] | str


class _Annotation(_Entry):
    category_id: str
    segmentation: list[_Numbers] | None = Field(None, fail_fast=True)
    runs: _Runs | None = None
    bbox: _Numbers | None = None
    rotation: Coordinate = Field(0, validation_alias=AliasPath("attributes", "rotation"))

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
            found.refuse(path, f"annotations.{number} belongs to no listed image")
    has_strays = sum(map(len, annotations.values())) < len(file.annotations)
    names = {category.id: category.name for category in file.categories}
    # Some tools list the parent of the real categories as a category too.
    parents = {each.supercategory for each in file.categories if each.supercategory != each.name}
    found.labels += [name for name in names.values() if name not in parents]
    split = layout.split_among([path.stem]) or tree.split_of(path.parent)
    has_outlines = any(entry.get("segmentation") for each in annotations.values() for entry in each)
    for image in file.images:
        with found.reporting():
            picture = tree.picture(image.file_name, path, split)
            if has_strays and not annotations[image.id]:
                found.explained.add(picture)
                raise InputError(picture, f"has no annotation in {path.name}, but a stray one may be its own")
            draw = partial(_draw, path, image, annotations[image.id], names)
            found.items.append(Item(picture, path, "COCO" if has_outlines else "COCO boxes", draw, split))


def _draw(path: Path, image: _Image, entries: list[Any], names: dict[str, str], shape: Shape) -> Truth:
    try:
        canvas = Canvas(shape, (image.height, image.width))
        for each in (validated(_Annotation, entry, path) for entry in entries):
            if (label := names.get(each.category_id)) is None:
                raise ValueError(f"category {each.category_id} is not listed")
            if each.runs:
                check_size(each.runs.size, shape, "a run-length mask")
                canvas.bitmap(label, run_lengths.decode(each.runs.counts, shape))
            elif each.segmentation and any(each.segmentation):
                for polygon in each.segmentation:
                    canvas.area(label, pairs(polygon))
            elif each.bbox and len(each.bbox) == 4:
                x, y, width, height = each.bbox
                canvas.box(label, x, y, x + width, y + height, each.rotation)
            else:
                raise ValueError("an annotation has neither a segmentation nor a box")
    except (InputError, ValueError) as error:
        raise InputError(path, f"{image.file_name}: {getattr(error, 'reason', error)}") from error
    return canvas.truth()
