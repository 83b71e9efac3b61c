"""What a review hands back: the report with its decisions, and the reviewed frames as annotations."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from mucosa.core.files import atomic_path
from mucosa.core.parallel import map_ahead
from mucosa.core.tables.table import write_csv
from mucosa.data.annotations import write_labelme
from mucosa.media.stills import TRAINING_QUALITY, encode_jpeg
from mucosa.polyps.report.page import Page, write_report
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.reviewed import Reviewed, unreviewed
from mucosa.viewer.review.contents import Decision, Item
from mucosa.viewer.review.pictures import Pictures
from mucosa.viewer.review.review import Conflict

_DECISION_COLUMNS = ("source", "finding", "time_s", "label", "confidence", "decision")


def write_annotations(pictures: Pictures) -> Path:
    """A zip of LabelMe files, for `mucosa import` once it is unpacked."""
    review = pictures.review
    decisions = review.record.decisions
    decided = [item for item in pictures.contents.findings if item.id in decisions]
    if not decided:
        raise Conflict("Accept or reject a finding first.")
    by_picture = defaultdict(list)
    for item in decided:
        # To reject "nothing found", or a capsule frame's mask, does not say what the right mask would be.
        if item.box or decisions[item.id] == "accepted":
            by_picture[item.stem].append(item)
    path = review.folder / "annotations.zip"
    with TemporaryDirectory(prefix=".partial-", dir=review.folder) as name, atomic_path(path) as temporary:
        folder = Path(name) / f"{review.id}_annotations"
        samples = map_ahead(partial(_write_picture, pictures, decisions, folder), by_picture.values())
        write_csv(folder / "samples.csv", ("image", "patient"), samples)
        write_csv(folder / "decisions.csv", _DECISION_COLUMNS, (_row(i, decisions[i.id]) for i in decided))
        with ZipFile(temporary, "w") as archive:
            for file in sorted(folder.rglob("*")):
                archive.write(file, file.relative_to(name))
    return path


def _write_picture(
    pictures: Pictures, decisions: dict[int, Decision], folder: Path, items: list[Item]
) -> dict[str, str]:
    first = items[0]
    marked, image = pictures.of(first), folder / f"{first.stem}.jpg"
    accepted = [item for item in items if decisions[item.id] == "accepted"]
    mask = marked.reviewed(accepted, [item for item in items if decisions[item.id] == "rejected"])
    write_labelme(folder / f"{first.stem}.json", image, mask, marked.labels)
    key_frame = first.image and (pictures.review.result / first.image).read_bytes()
    image.write_bytes(key_frame or encode_jpeg(marked.rgb, TRAINING_QUALITY))
    # One recording is one patient, so that its frames never straddle splits. Of loose images we cannot know.
    is_recording = pictures.contents.tracks[first.track].kind != "stills"
    patient = f"{pictures.review.id}_{first.track + 1}" if is_recording else ""
    return {"image": f"{first.stem}.jpg", "patient": patient}


def _row(item: Item, decision: Decision) -> dict[str, Any]:
    time_s = round(item.best, 4) if item.number else None
    confidence = item.confidence and round(item.confidence, 4)
    values = (item.source, item.number, time_s, item.label, confidence, decision)
    return dict(zip(_DECISION_COLUMNS, values, strict=True))


def reviewed_report(pictures: Pictures) -> Path:
    """`segment`'s report again, with each finding's verdict and without the rejected regions of images."""
    review, contents = pictures.review, pictures.contents
    if review.record.task == "score" or not review.record.decisions:
        return review.result / "report.html"
    summary, reviews = read_result(review.result), {}
    for record in summary.records:
        items = [item for item in contents.findings if item.source == record.source and item.box]
        verdicts: list[Any] = [review.record.decisions.get(item.id, "undecided") for item in items]
        pairs = zip(unreviewed(record).lesions, verdicts, strict=True)
        reviews[record.source] = Reviewed([replace(lesion, verdict=verdict) for lesion, verdict in pairs])
    with TemporaryDirectory(prefix=".partial-", dir=review.folder) as scratch:
        write_report(review.folder / "reviewed-report.html", Page(summary, reviews, Path(scratch)))
    return review.folder / "reviewed-report.html"
