"""The pictures whose truth a review has established, as LabelMe files for `mucosa import`."""

from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from mucosa.core.labels import LabelSet
from mucosa.core.parallel import map_ahead
from mucosa.core.tables.table import write_csv
from mucosa.data.annotations import write_labelme
from mucosa.media.stills import TRAINING_QUALITY, encode_jpeg
from mucosa.media.view.gate import gate
from mucosa.viewer.review.contents import Conflict, Row
from mucosa.viewer.review.opened import Annotated, Opened

_DECISION_COLUMNS = ("source", "finding", "time_s", "label", "confidence", "decision", "verdict")


def write_annotations(opened: Opened[Any], name: str, scratch: Path) -> Path:
    """A zip that unpacks to the folder `<name>_annotations`."""
    folder = scratch / f"{name}_annotations"
    samples = list(map_ahead(partial(_write_picture, folder, name, opened.labels), opened.annotated()))
    if not samples:
        raise Conflict(
            "Nothing to export yet: accept or draw an outline, or say that a picture holds no polyp."
        )
    write_csv(folder / "samples.csv", ("image", "patient"), samples)
    decided = sorted((row for row in opened.rows() if row.decision), key=lambda row: (row.place, row.start))
    timed = {track.id for track in opened.tracks if track.kind == "video"}
    write_csv(folder / "decisions.csv", _DECISION_COLUMNS, (_decision(r, r.track in timed) for r in decided))
    with ZipFile(path := scratch / f"{folder.name}.zip", "w") as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(scratch))
    return path


def _write_picture(folder: Path, name: str, labels: LabelSet, sample: Annotated) -> dict[str, str]:
    gated, image = gate(sample.picture.frame, sample.picture.view), folder / f"{sample.stem}.jpg"
    write_labelme(folder / f"{sample.stem}.json", image, gated.counted(sample.mask), labels)
    image.write_bytes(encode_jpeg(gated.rgb, TRAINING_QUALITY))
    # One recording is one patient, so that its frames never straddle splits.
    patient = "" if sample.patient is None else f"{name}_{sample.patient + 1}"
    return {"image": f"{sample.stem}.jpg", "patient": patient}


def _decision(row: Row, is_timed: bool) -> dict[str, Any]:
    time_s = round(row.best, 4) if is_timed and row.number else None
    confidence = row.confidence and round(row.confidence, 4)
    values = (row.source, row.number, time_s, row.label, confidence, row.decision, row.verdict)
    return dict(zip(_DECISION_COLUMNS, values, strict=True))
