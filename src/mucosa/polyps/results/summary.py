"""A result of `segment`, read: what `summary.json`, the tables and the reports are made from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mucosa.cohorts.rerun import file_digest
from mucosa.core.errors import InputError
from mucosa.core.names import natural_key
from mucosa.core.origins import read_origins
from mucosa.core.output import Draft
from mucosa.polyps.finding import Finding
from mucosa.polyps.results.procedures import Procedures
from mucosa.polyps.results.schema import FrameRow, Index, Record, Still, Video, journal_file, record_file
from mucosa.runtime.card import ModelCard


@dataclass
class Summary:
    folder: Path
    index: Index = field(repr=False)
    records: list[Record] = field(repr=False)
    draft: Draft | None = field(default=None, repr=False)
    """While a run lasts, it holds the newer files."""

    @property
    def card(self) -> ModelCard:
        return self.index.card

    @property
    def min_confidence(self) -> float:
        return self.index.settings.min_confidence

    @cached_property
    def stills(self) -> list[Still]:
        return [record for record in self.records if isinstance(record, Still)]

    @cached_property
    def videos(self) -> list[Video]:
        return [record for record in self.records if isinstance(record, Video)]

    @property
    def frames(self) -> int:
        return len(self.stills) + sum(video.frames for video in self.videos)

    @property
    def regions(self) -> int:
        return sum(record.regions for record in self.records)

    @property
    def findings(self) -> list[Finding]:
        return [finding for video in self.videos for finding in video.findings]

    @property
    def skipped(self) -> list[InputError]:
        partly = [(record.source, reason) for record in self.records for reason in record.problems]
        if self.index.settings.dicom:
            partly += [(video.source, "no DICOM Segmentation: only stills get one") for video in self.videos]
        problems = sorted(self.index.skipped + partly, key=lambda problem: natural_key(problem[0]))
        return [InputError(*problem) for problem in problems]

    @property
    def procedures(self) -> Procedures:
        """As the review now stands."""
        from mucosa.polyps.review.reviews import reviews_of

        return Procedures(self.videos, reviews_of(self), self.index.design)

    def named(self, source: str) -> Record:
        return self._by_name[source]

    def file(self, name: str) -> Path:
        """One of the paths that a record holds."""
        return self.draft.file(name) if self.draft else self.folder / name

    def is_new(self, record: Record) -> bool:
        """Whether a run that still lasts has made it, so that no decision in the folder is about it."""
        return self.file(record_file(record.stem)) != self.folder / record_file(record.stem)

    def path_of(self, record: Record) -> Path | None:
        """The source itself, if it is still there. Another patient's file may have taken its name."""
        path = self.origins.get(record.stem)
        if not (path and path.is_file()):
            return None
        return path if record.content in ("", file_digest(path, isinstance(record, Video))) else None

    def rows(self, video: Video, with_regions: bool = False) -> Iterator[FrameRow]:
        """The frames that were looked at, in order; or only those `with_regions`."""
        path = self.file(journal_file(video.stem))
        try:
            with path.open("rb") as lines:
                wanted = (line for line in lines if not with_regions or b'"regions"' in line)
                yield from map(FrameRow.model_validate_json, wanted)
        except (OSError, ValidationError) as error:
            raise InputError(path, "is missing or damaged; segment into a new folder") from error

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": 1,
            "model": self.card.name,
            "labels": self.card.labels,
            "min_confidence": self.min_confidence,
            "frames": self.frames,
            "regions": self.regions,
            "findings": len(self.findings),
            "skipped": [problem.to_json() for problem in self.skipped],
            "videos": [video.to_json() for video in self.videos],
            "stills": [still.to_json() for still in self.stills],
            **({} if self.index.design.is_empty else self.procedures.statistics.to_json()),
        }

    @cached_property
    def origins(self) -> dict[str, Path]:
        """Where each source lay, by its stem."""
        return read_origins(self.folder)

    @cached_property
    def _by_name(self) -> dict[str, Record]:
        return {record.source: record for record in self.records}
