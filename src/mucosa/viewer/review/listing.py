"""From the result of `segment` or `score` to the list of things to review."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from mucosa.capsule.study import Study
from mucosa.core.times import clock
from mucosa.polyps.results.schema import Video
from mucosa.polyps.results.summary import Summary
from mucosa.viewer.review.contents import Contents, Item, Track

_TIMELINE_COLUMNS = 600
_CLEAN_COLOUR = "#d98880"
_FINDING_FIELDS = ("source", "label", "number", "confidence", "box", "image", "mask")
Fields = dict[str, Any]


def list_findings(summary: Summary) -> Contents:
    tracks: list[Track] = []
    items: list[Fields] = []
    for number, video in enumerate(summary.videos):
        track = Track(
            id=number, kind="video", name=video.source, length=video.duration_s, frames=video.frames
        )
        track.video = f"result/{video.overlay}"
        tracks.append(track)
        items += ({"track": number, **fields} for fields in _video_items(video))
    if names := [still.source for still in summary.stills]:
        items += ({"track": len(tracks), **fields} for fields in _still_items(summary))
        count = len(names)
        tracks.append(
            Track(id=len(tracks), kind="stills", name="Images", length=count, frames=count, names=names)
        )
    return Contents(
        headline=_headline(summary),
        card=summary.card,
        skipped=[problem.to_json() for problem in summary.skipped],
        tracks=tracks,
        findings=[Item(id=number, **fields) for number, fields in enumerate(items)],
        min_confidence=summary.min_confidence,
        stills=[still.to_json() for still in summary.stills],
    )


def list_study(study: Study) -> Contents:
    frames, labels = study.frames, study.model.label_set
    track = Track(id=0, kind="study", name=study.name, length=len(frames), frames=len(frames))
    track.names = [frame.source for frame in frames]
    track.places = [(frame.frame, frame.time_s) for frame in frames]
    shares = (
        [frames.clean, frames.dark, frames.floats] if frames.has_dark else [frames.clean, 1 - frames.clean]
    )
    columns = np.array_split(np.column_stack(shares), min(len(frames), _TIMELINE_COLUMNS))
    track.shares = [column.mean(axis=0).round(3).tolist() for column in columns]
    names = ("clean", "dark", "floats") if frames.has_dark else ("clean", "non-clean")
    colours = [_CLEAN_COLOUR, *("#" + bytes(labels.colour(index)).hex() for index in (1, 2))]
    track.legend = dict(zip(names, colours, strict=False))
    items = sorted(_study_items(study), key=lambda fields: fields["best"])
    return Contents(
        headline=f"Visualization scale {study.score:.2f} ({study.band})\n"
        f"{_some(len(frames), 'frame')}, {study.scope}",
        card=study.model,
        skipped=[problem.to_json() for problem in study.skipped],
        tracks=[track],
        findings=[Item(id=number, track=0, **fields) for number, fields in enumerate(items)],
    )


def _video_items(video: Video) -> Iterator[Fields]:
    for finding in video.findings:
        span = f"{clock(finding.start_s, False)} to {clock(finding.end_s, False)}"
        yield {
            "title": f"{finding.label.capitalize()} {finding.number}",
            "detail": f"{span} · {finding.confidence:.0%}",
            "start": finding.start_s,
            "end": finding.end_s,
            "best": finding.best_s,
            "stem": f"{video.stem}/{PurePosixPath(finding.image).stem}",
            **{key: getattr(finding, key) for key in _FINDING_FIELDS},
        }


def _still_items(summary: Summary) -> Iterator[Fields]:
    for position, still in enumerate(summary.stills):
        name, stem = PurePosixPath(still.source).name, still.mask.removeprefix("masks/").removesuffix(".png")
        place = {"start": position, "end": position, "best": position}
        picture = {"source": still.source, "stem": stem, "mask": still.mask, "detail": name, **place}
        if not still.regions:
            yield {"title": "Nothing found", **picture}
        for outline in still.picture.outlines:
            label, confidence, box = outline.label, outline.confidence, outline.box
            title = f"{label.capitalize()} · {confidence:.0%}"
            yield {"title": title, "label": label, "confidence": confidence, "box": box, **picture}


def _study_items(study: Study) -> Iterator[Fields]:
    """The frames that the report shows: one of each stage, and one of each long poorly seen stretch."""
    shown = {s.sample_frame: (f"Stage {s.stage}", s.sample_frame, s.sample_frame) for s in study.stages}
    shown |= {s.typical_frame: ("Poorly seen", s.first, s.last) for s in study.poor_stretches}
    for number in study.shown_frames:
        title, first, last = shown[number]
        start, end, best = np.searchsorted(
            study.frames.records["frame"], np.array([first, last, number])
        ).tolist()
        frame = study.frames[best]
        length = f" · {_some(end - start + 1, 'frame')}" if end > start else ""
        yield {
            "title": title,
            "detail": f"{frame.clean:.0%} clean{length}",
            "label": title,
            "source": frame.source,
            "stem": f"{study.name}_{number:06d}",
            **{"start": start, "end": end, "best": best},
        }


def _headline(summary: Summary) -> str:
    lines = []
    if summary.videos:
        length = clock(sum(video.duration_s for video in summary.videos), False)
        lines.append(f"{_some(len(summary.findings), 'finding')} in {length} of video")
    if summary.stills:
        regions = sum(still.regions for still in summary.stills)
        lines.append(f"{_some(regions, 'region')} in {_some(len(summary.stills), 'image')}")
    return "\n".join(lines)


def _some(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"
