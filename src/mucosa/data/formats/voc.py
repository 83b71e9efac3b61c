"""Pascal VOC boxes."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from pydantic import BaseModel

from mucosa.core.errors import InputError
from mucosa.core.files import read_bytes, validated
from mucosa.data.formats.canvas import Canvas, Coordinate
from mucosa.data.formats.item import Found, Item, Shape, Truth
from mucosa.data.formats.label_maps import MAX_TEXT_BYTES
from mucosa.data.formats.tree import Tree


class _Object(BaseModel):
    name: str
    xmin: Coordinate
    ymin: Coordinate
    xmax: Coordinate
    ymax: Coordinate


class _Annotation(BaseModel):
    filename: str
    width: int | None
    height: int | None
    objects: list[_Object]


class _NoEntities(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ValueError("it has a DOCTYPE, whose entities could expand without limit")


def find(tree: Tree, pictures: list[Path], found: Found) -> None:
    files = tree.with_suffix(".xml")
    # The XML's own name is the surer guide: `filename` goes stale when pictures are renamed.
    paired = tree.pair(files, pictures, found)
    for path in files:
        if path in paired:
            found.items.append(Item(paired[path], path, "VOC boxes", partial(_draw, path)))
        elif path not in found.explained:
            with found.reporting():
                _find_by_filename(tree, path, found)


def _find_by_filename(tree: Tree, path: Path, found: Found) -> None:
    if annotation := _read(path):
        image = tree.locate(annotation.filename, path)
        if image is None:
            raise InputError(path, f"its picture {annotation.filename} is missing")
        found.items.append(Item(image, path, "VOC boxes", partial(_draw, path)))


def _read(path: Path) -> _Annotation | None:
    """None for XML of another kind."""
    try:
        parser = ElementTree.XMLParser(target=_NoEntities())
        root = ElementTree.fromstring(read_bytes(path, MAX_TEXT_BYTES), parser)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(path, f"not valid XML ({error})") from error
    if root.tag != "annotation":
        return None
    objects = [
        {"name": each.findtext("name")} | {side.tag: side.text for side in each.iterfind("bndbox/*")}
        for each in root.iterfind("object")
    ]
    size = {side: root.findtext(f"size/{side}") or None for side in ("width", "height")}
    return validated(
        _Annotation, {"filename": root.findtext("filename", ""), "objects": objects} | size, path
    )


def _draw(path: Path, shape: Shape) -> Truth:
    annotation = _read(path)
    if annotation is None:
        raise InputError(path, "not a Pascal VOC annotation")
    canvas = Canvas(shape, (annotation.height, annotation.width))
    for each in annotation.objects:
        canvas.box(each.name, each.xmin, each.ymin, each.xmax, each.ymax)
    return canvas.truth()
