"""A study's figures without its frames: what `study.json` holds."""

from typing import Any

from pydantic import Field

from mucosa import __version__
from mucosa.capsule.analysis import Darkness, Section, Stage
from mucosa.core.files import Stored


class ModelNote(Stored):
    name: str
    labels: list[str]
    limits: list[str]


class StudySummary(Stored):
    """Its fields are those of `Study`, but `frames` is their count."""

    format_version: int = 1
    study: str
    score: float
    band: str
    frames: int
    scope: str
    first: int
    last: int
    dark: float | None
    floats: float | None
    lit_score: float | None
    paper_score: float
    distinct_score: float | None = None
    distinct_views: int | None = None
    still_share: float | None = None
    warnings: list[str] = Field(default_factory=list)
    thirds: list[Section]
    stages: list[Stage]
    poor_stretches: list[Section]
    darkness: Darkness | None
    parts: int
    skipped: list[dict[str, str]]
    model: ModelNote
    mucosa_version: str = __version__
    fingerprint: str | None

    @property
    def name(self) -> str:
        return self.study

    def __getitem__(self, key: str) -> Any:
        """A key of `study.json`."""
        return self.model_dump(include={key})[key]
