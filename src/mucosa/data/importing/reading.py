"""Reading one source into records. Masks go straight to disk, so that memory holds a few pictures at most."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4
from zlib import crc32

import cv2
import numpy as np

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet
from mucosa.core.output import written_by
from mucosa.data.duplicates import fingerprint
from mucosa.data.formats import layout
from mucosa.data.formats.discovery import discover, discover_plain
from mucosa.data.formats.item import Found, Item
from mucosa.data.formats.tree import Tree
from mucosa.data.importing.given import Given, read_tables
from mucosa.data.importing.patients import PatientRule
from mucosa.data.importing.record import Record
from mucosa.data.lists import examples, grouped
from mucosa.media.kinds import MEDIA_SUFFIXES
from mucosa.media.stills import IMAGE_SUFFIXES, open_image, read_image, write_mask

_NOT_UNICODE = re.compile("[\ud800-\udfff]")
_RECOMPRESSION = 3
"""The mean difference in grey levels that saving a JPEG again can make."""


@dataclass
class Source:
    name: str
    tree: Tree
    found: Found
    given: dict[Path, Given]
    faults: list[InputError] = field(default_factory=list)
    """What must be put right before anything is imported."""


def open_source(path: Path, name: str, kind: str | None, images: Path | None, output: Path) -> Source:
    """List what a folder or a JSON file holds. `kind` declares its pictures negatives or unlabelled."""
    if not path.is_dir() and (kind or path.suffix.lower() != ".json" or not path.exists()):
        raise InputError(path, "not a folder or a JSON file" if path.exists() else "no such folder")
    if written_by(path) == "import":
        raise InputError(path, "is a dataset already; import its sources, or add to it with -o")
    if written_by(path) == "segment":  # Its masks and pictures are the model's, and must not pass for truth.
        raise InputError(
            path, "holds a model's results; import the labelme or coco folder that you corrected"
        )
    tree = Tree(root_of(path), images, without=output)
    found = discover_plain(tree, kind) if kind else discover(tree, None if path.is_dir() else path)
    if not found.items and not found.problems:
        raise InputError(path, "holds no pictures or annotations")
    if others := tree.with_suffix(*MEDIA_SUFFIXES - IMAGE_SUFFIXES):
        found.notes.append(
            f"Only still pictures are imported. Passed over: {examples([p.name for p in others])}"
        )
    faults: list[InputError] = []
    return Source(name, tree, found, read_tables(tree, found, faults), faults)


def source_names(paths: list[Path]) -> dict[Path, str]:
    """Each source's folder name, with as many parents as it takes to tell namesakes apart."""
    roots = {root_of(path) for path in paths}
    names: dict[Path, str] = {}
    for depth in range(1, max(len(root.parts) for root in roots) + 1):
        endings = grouped(roots, lambda root: "/".join(root.parts[-depth:]))  # noqa: B023 (called at once)
        names = {each[0]: ending for ending, each in endings.items() if len(each) == 1} | names
    return {path: names[root_of(path)] for path in paths}


def root_of(path: Path) -> Path:
    """A source's folder. COCO keeps its files in `annotations`, beside the pictures' folder."""
    if path.is_dir() or path.suffix.lower() != ".json":
        return path
    return path.parent.parent if layout.is_truth_folder(path.parent.name) else path.parent


def read_record(source: Source, item: Item, rule: PatientRule, scratch: Path) -> Record:
    if _NOT_UNICODE.search(str(item.image)):
        raise InputError(item.image, "its path is not valid Unicode, so no table can hold it; rename it")
    given = source.given.get(item.image, Given())
    patient = given.patient or rule.patient(source.tree, item.image)
    rgb, extracted = _picture(item, scratch)
    truth = item.draw((rgb.shape[0], rgb.shape[1]))
    mask = scratch / f"{uuid4().hex}.png"
    write_mask(mask, truth.mask, LabelSet(tuple(map(str, range(max([1, *truth.meanings]) + 1)))))
    counts = cv2.calcHist([truth.mask], [0], None, [256], [0, 256]).ravel()
    return Record(
        source=source.name,
        format=item.format,
        origin=item.image,
        annotation=item.annotation,
        fingerprint=fingerprint(rgb),
        mask=mask,
        meanings={value: meaning for value, meaning in truth.meanings.items() if counts[value]},
        boxes=truth.boxes,
        legend=item.legend,
        extracted=extracted,
        folders=layout.own_folders(source.tree.relative(item.image)),
        given_patient=patient,
        given_split=given.split or item.split,
        attributes=given.attributes,
        version=f"{crc32(truth.mask.tobytes() + ascii(truth.meanings).encode()):x}",
        painted=float(1 - counts[0] / truth.mask.size) if len(truth.meanings) > 1 else 0,
    )


def _picture(item: Item, scratch: Path) -> tuple[Pixels, Path | None]:
    """The picture, and a copy of it if it is embedded and no file shows the same."""
    if not (item.embedded and item.annotation):
        return read_image(item.image), None
    data = item.embedded()
    rgb = read_image(item.annotation, data)
    with suppress(InputError, OSError):
        on_disk = rgb if item.image.read_bytes() == data else read_image(item.image)
        if on_disk.shape == rgb.shape and np.max(_coarse(cv2.absdiff(on_disk, rgb))) <= _RECOMPRESSION:
            return on_disk, None
    with open_image(item.annotation, data) as image:
        copy = scratch / f"{uuid4().hex}.{(image.format or '').lower().replace('jpeg', 'jpg')}"
    copy.write_bytes(data)
    return rgb, copy


def _coarse(difference: Pixels) -> Pixels:
    return cv2.resize(difference, (4, 4), interpolation=cv2.INTER_AREA)
