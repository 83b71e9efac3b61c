"""`review.json`: what an examination or upload is, and how far it has come."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from mucosa.core.files import read_stored, write_json
from mucosa.viewer.review.contents import Decision
from mucosa.viewer.review.format_1 import migrate, remove_superseded

RECORD_FILE = "review.json"
Task = Literal["examination", "segment", "score"]
State = Literal["uploading", "queued", "analysing", "recording", "done", "failed", "interrupted"]


class Record(BaseModel):
    format_version: int = 2
    task: Task
    name: str
    created: datetime
    state: State
    is_uploaded: bool = False
    bytes: int = 0
    """Of all the files that were offered, where that was said."""
    passed_over: list[str] = []
    """Uploaded files that hold no picture."""
    error: str | None = None
    findings: int = 0
    decided: int = 0
    undecided: int = 0
    """Counts for the list of reviews. The last includes each video's "Nothing found"."""
    decisions: dict[int, Decision] = Field({}, exclude=True)
    """Only in format 1."""


def write_record(folder: Path, record: Record) -> None:
    write_json(folder / RECORD_FILE, record.model_dump() | {"created": record.created.isoformat()})


def read_record(folder: Path) -> Record:
    """Migrates a review of format 1. Its record is replaced last, so a kill only makes that start again."""
    record = read_stored(Record, folder / RECORD_FILE)
    if record.format_version == 1:
        migrate(folder, record.decisions)
        counts = {"decided": len(record.decisions), "undecided": record.findings - len(record.decisions)}
        write_record(folder, record := record.model_copy(update={"format_version": 2, **counts}))
        remove_superseded(folder)
    return record
