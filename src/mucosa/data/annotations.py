"""Writing masks as LabelMe and COCO files, to be corrected and imported again."""

import json
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from mucosa.core.files import PathLike, write_json, write_text
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet
from mucosa.data.dataset import relative_path
from mucosa.data.formats import run_lengths
from mucosa.data.formats.label_maps import IGNORED
from mucosa.data.formats.labelme import LABELS_KEY
from mucosa.data.outlines import Component, components, in_painting_order

_LABELME_VERSION = "5.5.0"


def write_labelme(json_path: PathLike, image_path: PathLike, mask: Pixels, labels: LabelSet) -> None:
    """LabelMe's polygons have no holes: a hole is a later polygon of class 0."""
    path = Path(json_path).absolute()
    shapes = [
        {
            "label": _name(component.value, labels),
            "points": component.outline_through_pixels().astype(float).tolist(),
            "group_id": None,
            "description": "",
            "shape_type": "polygon",
            "flags": {},
        }
        for component in in_painting_order(mask)
    ]
    document = {
        "version": _LABELME_VERSION,
        "flags": {},
        "shapes": shapes,
        "imagePath": relative_path(Path(image_path).absolute(), path.parent),
        "imageData": None,
        "imageHeight": mask.shape[0],
        "imageWidth": mask.shape[1],
        LABELS_KEY: labels.names,
    }
    write_json(path, document)


class CocoWriter(AbstractContextManager["CocoWriter"]):
    """A COCO instances file. It appears when the `with` block succeeds.

    A region with holes becomes a run-length mask, which CVAT edits with its brush; the others are polygons.
    """

    def __init__(self, path: PathLike, labels: LabelSet) -> None:
        self._path, self._labels = Path(path), labels
        self._images: list[dict[str, Any]] = []
        self._annotations: list[str] = []
        """As JSON, which takes far less memory."""
        # `clean` is listed so that it comes back as class 0. Ids start at 1: CVAT reads 0 as no label.
        self._category_ids = {value: number for number, value in enumerate(labels.counted, 1)}

    def add(self, file_name: str, mask: Pixels) -> None:
        image_id = len(self._images) + 1
        height, width = mask.shape
        self._images.append({"id": image_id, "file_name": file_name, "width": width, "height": height})
        for component in components(mask):
            annotation = {
                "id": len(self._annotations) + 1,
                "image_id": image_id,
                "category_id": self._category_ids.setdefault(component.value, len(self._category_ids) + 1),
                "segmentation": _segmentation(component, mask),
                "area": int(np.count_nonzero(component.inside)),
                "bbox": component.box,
                "iscrowd": int(component.has_holes),
            }
            self._annotations.append(json.dumps(annotation))

    def __exit__(self, error: object, *details: object) -> None:
        ids = self._category_ids
        categories = [{"id": ids[v], "name": _name(v, self._labels), "supercategory": ""} for v in ids]
        rest = json.dumps({"info": {}, "licenses": [], "categories": categories, "images": self._images})
        if not error:
            write_text(self._path, f'{rest[:-1]}, "annotations": [{", ".join(self._annotations)}]}}\n')


def _name(value: int, labels: LabelSet) -> str:
    return IGNORED if value == IGNORE else labels.names[value]


def _segmentation(component: Component, mask: Pixels) -> Any:
    if not component.has_holes:
        return [component.outline_between_pixels().ravel().astype(float).tolist()]
    inside = np.zeros_like(mask)
    inside[component.box.slices] = component.inside
    return {"size": mask.shape, "counts": run_lengths.encode(inside)}
