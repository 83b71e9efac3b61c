"""Writing drafts as a dataset, and reading them back for the next import."""

import os
import shutil
from pathlib import Path

import cv2
import numpy as np

from mucosa.core.errors import InputError
from mucosa.core.files import read_stored, write_json
from mucosa.core.frame import Pixels
from mucosa.core.labels import IGNORE, LabelSet, StoredLabels
from mucosa.core.tables.stored import read_csv
from mucosa.core.tables.table import write_csv
from mucosa.data.dataset import COLUMNS, DERIVED_COLUMNS, Sample, open_dataset, relative_path, sample_cells
from mucosa.data.duplicates import read_fingerprints, write_fingerprints
from mucosa.data.formats.item import MaskValue
from mucosa.data.formats.tree import absolute
from mucosa.data.importing.draft import Draft
from mucosa.media.sources import read_still
from mucosa.media.stills import read_mask, write_mask
from mucosa.media.view.capsule import find_capsule_view

FILES = ("dataset.json", "samples.csv", "masks", "images", "origins.csv", "fingerprints.npy")
_ORIGINS = ("id", "from_source", "format", "origin", "annotation", "given_patient", "given_split", "classes")


class StoredInfo(StoredLabels):
    shares: dict[str, float] | None = None
    seed: int = 0
    former_patients: dict[str, str] = {}
    """The splits of patients whose pictures are gone, in case they come back."""


def read_drafts(folder: Path) -> tuple[StoredInfo | None, list[Draft]]:
    if not (folder / "dataset.json").is_file():
        return None, []
    dataset = open_dataset(folder)
    rows = read_csv(folder / "origins.csv", _ORIGINS)
    fingerprints = read_fingerprints(folder / "fingerprints.npy")
    try:
        origins = {row.cells["id"]: (row.cells, each) for row, each in zip(rows, fingerprints, strict=True)}
        drafts = [_draft(folder, dataset.labels, each, *origins[each.id]) for each in dataset.samples]
    except (ValueError, LookupError) as error:
        raise InputError(folder, "its files no longer agree; import into a new folder") from error
    return read_stored(StoredInfo, folder / "dataset.json"), drafts


def _draft(folder: Path, labels: LabelSet, sample: Sample, cells: dict[str, str], thumbnail: Pixels) -> Draft:
    classes = tuple(map(int, cells["classes"].split()))
    given = cells["given_patient"]  # A patient typed into the dataset's own table takes its place.
    return Draft(
        source=cells["from_source"],
        format=cells["format"],
        origin=absolute(folder / cells["origin"]),
        annotation=absolute(folder / cells["annotation"]) if cells["annotation"] else None,
        fingerprint=thumbnail,
        mask=sample.mask,
        meanings={index: labels.names[index] for index in classes},
        boxes=sample.boxes,
        extracted=sample.image if sample.image.parent == folder / "images" else None,
        given_patient=given if sample.patient.endswith(f"/{given}") else sample.patient,
        given_split=cells["given_split"],
        attributes=sample.attributes,
        version=cells.get("version", ""),
        superseded=tuple(cells.get("superseded", "").split()),
        is_new=False,
        id=sample.id,
        patient=sample.patient,
        split=sample.split,
        classes=classes,
    )


def place(draft: Draft, labels: LabelSet, staging: Path) -> None:
    """Put a draft's mask into `staging` with its final class indices, and its picture if it has no file."""
    target, classes = staging / "masks" / f"{draft.id}.png", draft.indices
    if all(value == index for value, index in classes.items()):
        _transfer(draft.mask, target, draft.is_new)
    else:
        table = np.arange(256, dtype=np.uint8)
        table[list(classes)] = list(classes.values())
        mask = cv2.LUT(read_mask(draft.mask), table)
        black = (v for v, each in draft.meanings.items() if isinstance(each, MaskValue) and each.value == 0)
        if not labels.task.has_lesions and any(map(classes.get, black)):  # Black corners are not soiled.
            mask[find_capsule_view(read_still(draft.image)).mask == 0] = IGNORE
        write_mask(target, mask, labels)
    draft.mask = target
    draft.boxes = tuple((classes[v], box) for v, box in draft.boxes if classes.get(v) in draft.classes)
    if draft.extracted:
        target = staging / "images" / f"{draft.id}{draft.extracted.suffix}"
        draft.extracted = _transfer(draft.extracted, target, draft.is_new)


def _transfer(path: Path, target: Path, is_temporary: bool) -> Path:
    target.parent.mkdir(exist_ok=True)
    if is_temporary:
        return path.replace(target)
    try:
        os.link(path, target)
    except OSError:  # Memory sticks and some network drives have no hard links.
        shutil.copyfile(path, target)
    return target


def write_drafts(staging: Path, folder: Path, info: StoredInfo, drafts: list[Draft]) -> None:
    """Write the tables into `staging`, with the paths that will hold once it has become `folder`."""
    own = dict.fromkeys(["source", *(name for draft in drafts for name in draft.attributes)])
    rows = (sample_cells(_sample(draft, folder), folder) for draft in drafts)
    write_csv(staging / "samples.csv", [*COLUMNS, *own, *DERIVED_COLUMNS], rows)
    origins = (_origin_cells(draft, folder) for draft in drafts)
    write_csv(staging / "origins.csv", [*_ORIGINS, "version", "superseded"], origins)
    write_fingerprints(staging / "fingerprints.npy", [draft.fingerprint for draft in drafts])
    write_json(staging / "dataset.json", info.model_dump())


def _sample(draft: Draft, folder: Path) -> Sample:
    image = folder / "images" / draft.extracted.name if draft.extracted else draft.origin
    mask = folder / "masks" / draft.mask.name
    attributes = {"source": draft.source} | draft.attributes
    return Sample(draft.id, draft.patient, draft.split, image, mask, draft.group, draft.boxes, attributes)


def _origin_cells(draft: Draft, folder: Path) -> dict[str, str]:
    files = (relative_path(path, folder) if path else "" for path in (draft.origin, draft.annotation))
    cells = (draft.id, draft.source, draft.format, *files, draft.given_patient, draft.given_split)
    lists = (" ".join(map(str, each)) for each in (draft.classes, [draft.version], draft.superseded))
    return dict(zip((*_ORIGINS, "version", "superseded"), (*cells, *lists), strict=True))
