"""Writing records as a dataset, and reading them back for the next import."""

import os
import shutil
from pathlib import Path

import cv2
import numpy as np

from mucosa.core.errors import InputError
from mucosa.core.files import read_stored, write_json
from mucosa.core.labels import IGNORE, LabelSet, StoredLabels
from mucosa.core.tables.table import read_table, write_csv
from mucosa.data.dataset import (
    COLUMNS,
    DERIVED_COLUMNS,
    Sample,
    open_dataset,
    relative_path,
    sample_cells,
)
from mucosa.data.duplicates import read_fingerprints, write_fingerprints
from mucosa.data.formats.item import Ink
from mucosa.data.formats.tree import absolute
from mucosa.data.importing.record import Record
from mucosa.media.stills import read_image, read_mask, write_mask
from mucosa.media.view.capsule import find_capsule_view

FILES = ("dataset.json", "samples.csv", "masks", "images", "origins.csv", "fingerprints.npy")
_ORIGINS = ("id", "from_source", "format", "origin", "annotation", "given_patient", "given_split", "classes")


class StoredInfo(StoredLabels):
    shares: dict[str, float] | None = None
    seed: int = 0
    former_patients: dict[str, str] = {}
    """The splits of patients whose pictures are gone, in case they come back."""


def read_records(folder: Path) -> tuple[StoredInfo | None, list[Record]]:
    if not (folder / "dataset.json").is_file():
        return None, []
    dataset = open_dataset(folder)
    rows = read_table(folder / "origins.csv", _ORIGINS).rows
    fingerprints = read_fingerprints(folder / "fingerprints.npy")
    try:
        origins = {row.cells["id"]: (row.cells, each) for row, each in zip(rows, fingerprints, strict=True)}
        records = [_record(folder, dataset.labels, each, *origins[each.id]) for each in dataset.samples]
    except (ValueError, LookupError) as error:
        raise InputError(
            folder, "its files no longer agree with each other; import into a new folder"
        ) from error
    return read_stored(StoredInfo, folder / "dataset.json"), records


def _record(
    folder: Path, labels: LabelSet, sample: Sample, cells: dict[str, str], fingerprint: np.ndarray
) -> Record:
    classes = tuple(map(int, cells["classes"].split()))
    return Record(
        source=cells["from_source"],
        format=cells["format"],
        origin=absolute(folder / cells["origin"]),
        annotation=absolute(folder / cells["annotation"]) if cells["annotation"] else None,
        fingerprint=fingerprint,
        mask=sample.mask,
        meanings={index: labels.names[index] for index in classes},
        boxes=sample.boxes,
        extracted=sample.image if sample.image.parent == folder / "images" else None,
        # A patient typed into the dataset's own table counts as given.
        given_patient=cells["given_patient"]
        if sample.patient.endswith(f"/{cells['given_patient']}")
        else sample.patient,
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


def place(record: Record, labels: LabelSet, staging: Path) -> None:
    """Put a record's mask into `staging` with its final class indices, and its picture if it has no file."""
    target, classes = staging / "masks" / f"{record.id}.png", record.indices
    if all(value == index for value, index in classes.items()):
        _transfer(record.mask, target, record.is_new)
    else:
        table = np.arange(256, dtype=np.uint8)
        table[list(classes)] = list(classes.values())
        mask = cv2.LUT(read_mask(record.mask), table)
        if not labels.task.has_lesions and _black_is_soiled(record):
            mask[find_capsule_view(read_image(record.image)).mask == 0] = IGNORE
        write_mask(target, mask, labels)
    record.mask = target
    record.boxes = tuple(
        (classes[ink], box) for ink, box in record.boxes if classes.get(ink) in record.classes
    )
    if record.extracted:
        target = staging / "images" / f"{record.id}{record.extracted.suffix}"
        record.extracted = _transfer(record.extracted, target, record.is_new)


def _black_is_soiled(record: Record) -> bool:
    """Such masks are black in the corners too, where there is nothing to be soiled."""
    return any(
        isinstance(ink, Ink) and ink.value == 0 and record.indices[v] for v, ink in record.meanings.items()
    )


def _transfer(path: Path, target: Path, is_temporary: bool) -> Path:
    target.parent.mkdir(exist_ok=True)
    if is_temporary:
        return path.replace(target)
    try:
        os.link(path, target)
    except OSError:  # Memory sticks and some network drives have no hard links.
        shutil.copyfile(path, target)
    return target


def write_records(staging: Path, folder: Path, info: StoredInfo, records: list[Record]) -> None:
    """Write the tables into `staging`, with the paths that will hold once it has become `folder`."""
    own = dict.fromkeys(["source", *(name for record in records for name in record.attributes)])
    rows = (sample_cells(_sample(record, folder), folder) for record in records)
    write_csv(staging / "samples.csv", [*COLUMNS, *own, *DERIVED_COLUMNS], rows)
    origins = (_origin_cells(record, folder) for record in records)
    write_csv(staging / "origins.csv", [*_ORIGINS, "version", "superseded"], origins)
    write_fingerprints(staging / "fingerprints.npy", [record.fingerprint for record in records])
    write_json(staging / "dataset.json", info.model_dump())


def _sample(record: Record, folder: Path) -> Sample:
    image = folder / "images" / record.extracted.name if record.extracted else record.origin
    mask = folder / "masks" / record.mask.name
    attributes = {"source": record.source} | record.attributes
    return Sample(
        record.id, record.patient, record.split, image, mask, record.group, record.boxes, attributes
    )


def _origin_cells(record: Record, folder: Path) -> dict[str, str]:
    return {
        "id": record.id,
        "from_source": record.source,
        "format": record.format,
        "origin": relative_path(record.origin, folder),
        "annotation": relative_path(record.annotation, folder) if record.annotation else "",
        "given_patient": record.given_patient,
        "given_split": record.given_split,
        "version": record.version,
        "superseded": " ".join(record.superseded),
        "classes": " ".join(map(str, record.classes)),
    }
