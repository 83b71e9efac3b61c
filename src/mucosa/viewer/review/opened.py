"""A result that is open for review: its rows, the edits beside it, and what has changed since when."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock, RLock, Timer
from typing import Any, ClassVar, Generic, TypeVar
from uuid import uuid4

from pydantic import BaseModel

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.frame import Pixels
from mucosa.core.labels import LabelSet
from mucosa.viewer.review.contents import Conflict, Decision, Place, Row, Track
from mucosa.viewer.review.picture import ReviewPicture

Said = TypeVar("Said", bound=BaseModel)

STALE = ".mucosa-stale"
"""Lies in a result while its tables and reports lag behind the edits."""
_QUIET_S, _ROWS_A_SECOND, _LONGEST_QUIET_S = 2.0, 50, 60.0
"""They are rewritten in a pause. A large result waits for a long one, or it would slow the next finding."""


@dataclass
class Annotated:
    """A picture whose truth is known."""

    stem: str
    picture: ReviewPicture
    mask: Pixels
    patient: int | None
    """Its recording's track. Of loose images we cannot know."""


@dataclass
class _Lag:
    places: set[Place] | None = field(default_factory=set)
    """Those whose edits the reports lack. None if that is not known."""
    timer: Timer | None = None
    problems: list[str] = field(default_factory=list)


class Opened(ABC, Generic[Said]):
    """Any thread may use it."""

    task: ClassVar[str]
    schema: type[Said]
    tracks: list[Track]

    def __init__(self, folder: Path, places: Iterable[Place], revising: Lock) -> None:
        self.folder, self.opening = folder, uuid4().hex
        self._revising, self._lock = revising, RLock()
        self._rows = {place: self._list(place) for place in places}
        self._ids: dict[tuple[Place, str, int | None], int] = {}
        self._by_id: dict[int, Row] = {}
        # The model's findings come first, so that their ids are the same whatever has been added.
        self._number(sorted(self.rows(), key=lambda row: (not row.is_finding, row.origin != "model")))
        self._changed: list[Place] = []
        self._version: list[int] | None = self._stored_version()
        self._lag = _Lag(None if (folder / STALE).exists() else set())

    @property
    @abstractmethod
    def labels(self) -> LabelSet: ...

    @abstractmethod
    def edits_of(self, place: Place) -> Said: ...

    @abstractmethod
    def detailed(self, track: Track) -> Track: ...

    @abstractmethod
    def picture(self, track: Track, at: float, stored: bool = False) -> ReviewPicture:
        """With `stored`, a copy in the result will do, if that is quicker."""

    @abstractmethod
    def marked(self, track: Track, at: float, row: Row | None, side: int, marks: bool) -> Pixels:
        """A picture with the row's own outline drawn into it, or with every outline."""

    @abstractmethod
    def annotated(self) -> Iterator[Annotated]: ...

    @abstractmethod
    def release(self) -> None:
        """Close the sources, and forget their pictures. They are opened again when needed."""

    @abstractmethod
    def _list(self, place: Place) -> list[Row]: ...

    @abstractmethod
    def _reread(self, place: Place) -> Said:
        """The edits as they are on the disk, where another server may have changed them."""

    @abstractmethod
    def _write(self, place: Place, edits: Said) -> None: ...

    @abstractmethod
    def _decided(self, row: Row, decision: Decision | None) -> Said: ...

    @abstractmethod
    def _revise(self, places: Collection[Place] | None) -> list[InputError]:
        """Rewrite the tables and reports. Returns those that the user has edited, which are left alone."""

    @abstractmethod
    def _summary(self) -> dict[str, Any]:
        """The `headline`, `tables`, `labels` and `warnings`."""

    @abstractmethod
    def _fixed(self) -> dict[str, Any]:
        """The parts of the contents that no edit changes."""

    def _touched(self, place: Place) -> list[Place]:
        """The places whose rows can change with this one's edits."""
        return [place]

    @property
    def is_current(self) -> bool:
        """False once a command has added to the result, or replaced it."""
        return self._version in (None, self._stored_version())

    def rows(self) -> list[Row]:
        with self._lock:
            return [row for rows in self._rows.values() for row in rows]

    def place(self, track: Track, at: float) -> Place:
        return Place(track.id, 0 if track.kind == "video" else min(round(at), track.frames - 1))

    def row(self, number: int) -> Row | None:
        return self._by_id.get(number)

    def counts(self) -> dict[str, int]:
        rows = [row for row in self.rows() if row.kind != "snapshot"]
        return {
            "findings": sum(row.is_finding for row in rows),
            "decided": sum(row.is_finding and row.decision is not None for row in rows),
            "undecided": sum(row.decision is None for row in rows),
        }

    def contents(self) -> dict[str, Any]:
        with self._lock:
            rows, blank = sorted(self.rows(), key=lambda row: row.id), self.schema()
            is_one = len(self.tracks) == 1
            tracks = [self.detailed(t) if is_one or t.kind == "stills" else t for t in self.tracks]
            return {
                **self._fixed(),
                **self._state(place for place in self._rows if self.edits_of(place) != blank),
                "task": self.task,
                "no_edits": blank.model_dump(),
                "tracks": list(map(vars, tracks)),
                "findings": [vars(row) for row in rows if row.is_finding],
                "others": [vars(row) for row in rows if not row.is_finding],
            }

    def changes(self, since: int) -> dict[str, Any]:
        with self._lock:
            if self._lag.places != set() and not self._lag.timer:
                self._revise_soon()
            places = dict.fromkeys(self._changed[since:])
            return self._state(places) | {"rows": [vars(row) for at in places for row in self._rows[at]]}

    def save(self, place: Place, before: Said, edits: Said) -> None:
        """Refuses edits that were made from anything but what is stored, so that no page undoes another's."""
        with self._lock:
            known, stored = self.edits_of(place), self._reread(place)
            if stored != known:
                self._relist(place)
            if stored != before:
                raise Conflict("This has just been changed in another tab. Look at it again.")
            (self.folder / STALE).touch()
            if self._lag.places is not None:
                self._lag.places.add(place)
            self._revise_soon()
            self._write(place, edits)
            self._relist(place)

    def decide(self, row: Row, decision: Decision | None) -> None:
        with self._lock:
            before = self._reread(row.place)
            self.save(row.place, before, self._decided(row, decision))

    def revise(self) -> None:
        """Bring the tables and reports up to date now."""
        with self._revising:
            with self._lock:
                places, self._lag.places = self._lag.places, set()
            if places == set():
                return
            was_current, self._version = self.is_current, None
            try:
                self._lag.problems = [f"{Path(p.source).name} {p.reason}." for p in self._revise(places)]
            except BaseException:
                self._lag.places = None
                raise
            finally:
                self._version = self._stored_version() if was_current else []
            with self._lock:
                if self._lag.places == set():
                    (self.folder / STALE).unlink(missing_ok=True)

    def close(self, revise: bool = True) -> None:
        if self._lag.timer:
            self._lag.timer.cancel()
        if revise:
            self._try_to_revise()
            for problem in self._lag.problems:
                logging.getLogger("mucosa").warning("%s: %s", self.folder, problem)
        with self._revising:
            self._lag = _Lag()
        self.release()

    def _stored_version(self) -> list[int]:
        return [path.stat().st_mtime_ns for path in sorted(self.folder.glob("result/*.json"))]

    def _revise_soon(self) -> None:
        if self._lag.timer:
            self._lag.timer.cancel()
        quiet_s = max(_QUIET_S, min(len(self._by_id) / _ROWS_A_SECOND, _LONGEST_QUIET_S))
        self._lag.timer = Timer(quiet_s, self._try_to_revise)
        self._lag.timer.start()

    def _try_to_revise(self) -> None:
        timer = self._lag.timer
        try:
            self.revise()
        except (MucosaError, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            self._lag.problems = [f"Decisions are saved, but the tables and reports lag behind: {reason}"]
        with self._lock:
            if self._lag.timer is timer:
                self._lag.timer = None

    def _state(self, places: Iterable[Place]) -> dict[str, Any]:
        summary = self._summary()
        return summary | {
            "opening": self.opening,
            "changes": len(self._changed),
            "warnings": summary["warnings"] + self._lag.problems,
            "places": [place._asdict() | {"edits": self.edits_of(place).model_dump()} for place in places],
        }

    def _relist(self, place: Place) -> None:
        for each in self._touched(place):
            for row in self._rows.get(each, ()):
                del self._by_id[row.id]
            self._rows[each] = self._list(each)
            self._number(self._rows[each])
            self._changed.append(each)

    def _number(self, rows: Iterable[Row]) -> None:
        for row in rows:
            row.id = self._ids.setdefault((row.place, row.kind, row.number), len(self._ids))
            self._by_id[row.id] = row
