"""Reviews of format 1, which kept decisions in `review.json`, by an item's place in `contents.json`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from mucosa.capsule.corrections import Corrections, FrameEdit, write_corrections
from mucosa.core.errors import InputError
from mucosa.core.files import read_stored
from mucosa.core.output import PRIVATE
from mucosa.core.view import Box
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.schema import Still
from mucosa.polyps.review.edits import Edits, EditsFile, FindingEdit, write_edits
from mucosa.viewer.review.contents import Decision
from mucosa.viewer.review.opened import STALE

_CONTENTS_FILE = "contents.json"
_SUPERSEDED = (_CONTENTS_FILE, "annotations.zip", "reviewed-report.html")


class _Track(BaseModel):
    kind: Literal["video", "stills", "study"]
    places: list[tuple[int, float | None]] = []


class _Item(BaseModel):
    id: int
    track: int
    best: float
    source: str
    number: int | None = None
    box: Box | None = None


class _Contents(BaseModel):
    format_version: int = 1
    tracks: list[_Track]
    findings: list[_Item]


def migrate(folder: Path, decisions: dict[int, Decision]) -> None:
    """Put the decisions beside the result, and the originals in the private folder. It can be repeated."""
    if decisions:
        contents = read_stored(_Contents, folder / _CONTENTS_FILE)
        decided = [(item, decisions[item.id]) for item in contents.findings if item.id in decisions]
        (folder / "result" / STALE).touch()
        if contents.tracks[0].kind == "study":
            frames = {
                contents.tracks[0].places[int(item.best)][0]: FrameEdit(verdict=v) for item, v in decided
            }
            write_corrections(folder / "result", Corrections(frames=frames))
        else:
            _write_edits(folder / "result", decided)
    for original in [*folder.glob("upload"), *folder.glob("snapshots/*.png")]:
        moved = folder / PRIVATE / original.relative_to(folder)
        moved.parent.mkdir(parents=True, exist_ok=True)
        original.replace(moved)


def remove_superseded(folder: Path) -> None:
    for name in _SUPERSEDED:
        (folder / name).unlink(missing_ok=True)


def _write_edits(folder: Path, decided: list[tuple[_Item, Decision]]) -> None:
    """A rejection gave no reason, so it says nothing of the rest of its picture."""
    result, said = read_result(folder), dict[str, Edits]()
    for item, decision in decided:
        record = result.named(item.source)
        edits, number = said.setdefault(record.stem, Edits()), item.number
        if isinstance(record, Still) and item.box:
            number = next(
                (outline.id for outline in record.picture.outlines if outline.box == item.box), None
            )
            if number is None:
                raise InputError(folder / "regions.csv", f"lacks a region of {item.source} that was decided")
        if number:
            edits.findings[number] = FindingEdit(verdict=decision)
        else:  # To accept "Nothing found" was to say that the picture holds no polyp.
            edits.holds_polyp[0] = decision == "rejected"
    for stem, edits in said.items():
        write_edits(folder, stem, EditsFile(edits=edits))
