"""A scored capsule study."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mucosa.capsule import analysis
from mucosa.capsule.analysis import Darkness, Section, Stage
from mucosa.capsule.frames import FrameScores
from mucosa.capsule.summary import ModelNote, StudySummary
from mucosa.core.errors import InputError
from mucosa.runtime.card import ModelCard

_NOT_A_CAPSULE = (
    "These frames do not look like a capsule's, so the score means nothing for them. "
    "For colonoscopy or gastroscopy, use `mucosa segment`."
)


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    frames: FrameScores
    model: ModelCard = field(repr=False)
    is_bounded: bool = False
    is_timed: bool = False
    """Whether the user gave times. A video's own clock is its playback's, and rarely the capsule's."""
    parts: int = 1
    """How many videos and folders were joined."""
    skipped: list[InputError] = field(default_factory=list)
    output: Path | None = None
    fingerprint: str | None = None
    frame_rate: float | None = None
    origin: Path | None = field(default=None, repr=False)
    model_folder: Path | None = field(default=None, repr=False)
    """Where the recording and the model lay, if that is known."""
    model_digest: str = field(default="", repr=False)
    content: str = field(default="", repr=False)
    """Digests by which a rerun knows the model and the recording again."""

    @property
    def score(self) -> float:
        """The visualization scale: the mean clean share of the field of view, from 0 to 1."""
        return self.overall.clean

    @property
    def band(self) -> str:
        return analysis.band(self.score)

    @property
    def paper_score(self) -> float:
        """Ju et al.'s own figure: of the whole crop, with its black corners counted as clean."""
        return float(self.frames.records["whole_crop"].mean())

    @property
    def lit_score(self) -> float | None:
        """The clean share of the lit area alone, which speaks of the preparation and not of the light."""
        dark = self.overall.dark
        return None if dark is None else analysis.clean_of_lit(self.score, dark)

    @property
    def distinct_views(self) -> int | None:
        """None for a result of format 1, as are the two figures that follow from it."""
        return int(self.frames.views[-1]) or None

    @property
    def distinct_score(self) -> float | None:
        """The score over distinct views, on which a lingering capsule does not weigh."""
        return analysis.distinct_score(self.frames) if self.distinct_views else None

    @property
    def still_share(self) -> float | None:
        """The share of frames in which the capsule stood still: they repeat a view."""
        return 1 - self.distinct_views / len(self.frames) if self.distinct_views else None

    @property
    def warnings(self) -> list[str]:
        """Why the figures may mean nothing."""
        return [_NOT_A_CAPSULE] if self.frames.records["from_capsule"].sum() < 0 else []

    @property
    def scope(self) -> str:
        return "small bowel" if self.is_bounded else "whole recording"

    @cached_property
    def overall(self) -> Section:
        return Section.of(self.frames)

    @cached_property
    def thirds(self) -> list[Section]:
        return analysis.thirds(self.frames)

    @cached_property
    def stages(self) -> list[Stage]:
        return analysis.stages(self.frames)

    @cached_property
    def poor_stretches(self) -> list[Section]:
        return analysis.poor_stretches(self.frames)

    @cached_property
    def darkness(self) -> Darkness | None:
        return analysis.darkness(self.frames)

    @property
    def shown_frames(self) -> list[int]:
        """The frames that stand for the stages and the poorly seen stretches."""
        samples = {stage.sample_frame for stage in self.stages if stage.sample_frame is not None}
        return sorted(samples | {stretch.typical_frame for stretch in self.poor_stretches})

    @property
    def summary(self) -> StudySummary:
        whole, names = self.overall, StudySummary.model_fields.keys() - {"frames", "skipped", "model"}
        return StudySummary(
            **{name: getattr(self, name) for name in names if hasattr(self, name)},
            **{name: getattr(whole, name) for name in ("frames", "first", "last", "dark", "floats")},
            study=self.name,
            skipped=[problem.to_json() for problem in self.skipped],
            model=ModelNote(name=self.model.name, labels=self.model.labels, limits=self.model.limits),
        )

    def to_json(self) -> dict[str, Any]:
        return self.summary.model_dump()
