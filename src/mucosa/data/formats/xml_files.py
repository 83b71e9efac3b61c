"""XML files: Pascal VOC's boxes, and the shapes of "CVAT for images"."""

import re
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, fromstring

from mucosa.core.errors import InputError
from mucosa.core.files import read_bytes
from mucosa.data.formats import layout, run_lengths
from mucosa.data.formats.canvas import MAX_COORDINATE, Canvas, ellipse, pairs
from mucosa.data.formats.item import EXPORT, Found, Item, Shape, Truth, blaming
from mucosa.data.formats.tree import Tree

MAX_XML_BYTES = 64 * 2**20


class _NoEntities(TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ValueError("it has a DOCTYPE, whose entities could expand without limit")


def find(tree: Tree, pictures: list[Path], found: Found) -> None:
    files = tree.with_suffix(".xml")
    # A VOC file's own name is the surer guide: `filename` goes stale when pictures are renamed.
    paired = tree.pair({path: path for path in files}, pictures, found)
    for path in (path for path in files if path not in found.explained):
        with found.reporting():
            if path in paired or (root := _read(path)).tag == "annotation":
                image = paired.get(path) or tree.picture(root.findtext("filename", ""), path)
                found.items.append(Item(image, path, "VOC boxes", partial(_draw_voc, path)))
            elif root.tag == "annotations":
                _find_cvat(tree, path, root, found)


def _read(path: Path) -> Element:
    try:
        return fromstring(read_bytes(path, MAX_XML_BYTES), XMLParser(target=_NoEntities()))
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(path, f"not valid XML ({error})") from error


def _draw_voc(path: Path, shape: Shape) -> Truth:
    root = _read(path)
    if root.tag != "annotation" or any(each.find("bndbox") is None for each in root.iter("object")):
        raise ValueError(f"does not hold Pascal VOC boxes; {EXPORT}")
    size = {side: root.findtext(f"size/{side}") or "0" for side in ("height", "width")}
    canvas = Canvas(shape, tuple(map(round, _numbers(size, "height width"))))
    for each in root.iter("object"):
        values = {side.tag: side.text or "" for side in each.iterfind("bndbox/*")}
        values["rotation"] = each.findtext(".//attribute[name='rotation']/value") or "0"
        canvas.box(each.findtext("name", ""), *_numbers(values, "xmin ymin xmax ymax rotation"))
    return canvas.truth()


def _find_cvat(tree: Tree, path: Path, root: Element, found: Found) -> None:
    if root.find("track") is not None:
        raise InputError(path, "holds CVAT's video tracks; export as CVAT for images, or as COCO")
    labels = root.iterfind("meta//label")
    found.labels += [each.findtext("name", "") for each in labels if each.findtext("type") != "tag"]
    for image in root.iterfind("image"):
        with found.reporting():
            split = layout.split_among([image.get("subset", "")])
            picture = tree.picture(image.get("name", ""), path, split)
            found.items.append(Item(picture, path, "CVAT", partial(_draw_cvat, path, image), split))


def _draw_cvat(path: Path, image: Element, shape: Shape) -> Truth:
    with blaming(path, f"{image.get('name')}: "):
        canvas = Canvas(shape, (int(image.get("height", 0)), int(image.get("width", 0))))
        for each in sorted(image, key=lambda each: int(each.get("z_order", 0))):
            label, values = each.get("label", ""), {"rotation": "0"} | each.attrib
            if each.tag == "polygon":
                canvas.area(label, pairs(_numbers(values, "points")))
            elif each.tag == "box":
                canvas.box(label, *_numbers(values, "xtl ytl xbr ybr rotation"))
            elif each.tag == "ellipse":
                canvas.area(label, ellipse(*_numbers(values, "cx cy rx ry rotation")))
            elif each.tag == "mask":  # Its runs go along the rows of its box.
                left, top, width, height = map(int, _numbers(values, "left top width height"))
                runs, size = values.get("rle", "").split(","), (min(width, shape[1]), min(height, shape[0]))
                canvas.bitmap(label, run_lengths.decode(list(map(int, runs)), size).T, (left, top))
            elif each.tag != "tag":
                raise ValueError(f"a {each.tag} encloses no area; draw it as a polygon")
        return canvas.truth(tags=[each.get("label", "") for each in image.iterfind("tag")])


def _numbers(values: dict[str, str], names: str) -> list[float]:
    numbers = [float(text) for name in names.split() for text in re.split("[,;]", values.get(name, "nan"))]
    if not all(abs(number) <= MAX_COORDINATE for number in numbers):
        raise ValueError(f"a shape needs numbers up to {MAX_COORDINATE:,} for {names}")
    return numbers
