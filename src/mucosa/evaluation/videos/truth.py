"""Reading the output of `segment`, and the user's table of when each polyp is in view."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, Field

from mucosa.core.errors import InputError, InputErrors
from mucosa.core.files import read_stored
from mucosa.core.labels import label_key
from mucosa.core.tables.table import Row, Table, read_table
from mucosa.evaluation.videos.detection import Span, Video


class _SegmentedVideo(BaseModel):
    source: str
    duration_s: float = Field(ge=0, allow_inf_nan=False)


class _Skipped(BaseModel):
    source: str
    reason: str


class _Summary(BaseModel):
    format_version: int = 1
    videos: list[_SegmentedVideo] = []
    skipped: list[_Skipped] = []


def read_findings(folder: Path) -> tuple[list[Video], list[InputError]]:
    """The videos of a `segment` output folder with their findings, and what it could not read."""
    if not (folder / "summary.json").is_file():
        raise InputError(folder, "not an output folder of `mucosa segment` (no summary.json)")
    summary = read_stored(_Summary, folder / "summary.json")
    videos = {video.source: Video(video.source, video.duration_s) for video in summary.videos}
    if not videos:
        raise InputError(folder, "holds no results for a video")
    table = read_table(folder / "findings.csv", ("source", "raised_s", "end_s"))
    for row in table.rows:
        if row.cells["source"] not in videos:
            raise InputError(table.path, f"line {row.line}: {row.cells['source']} is not in summary.json")
        raised, end = table.number(row, "raised_s"), table.number(row, "end_s")
        videos[row.cells["source"]].findings.append(Span(raised, max(raised, end)))
    return list(videos.values()), [InputError(item.source, item.reason) for item in summary.skipped]


def add_polyps(path: Path, videos: list[Video]) -> list[Video]:
    """Give each video its polyps from the table at `path`. Returns the videos that no row names."""
    table = read_table(path, ("start_s", "end_s"))
    spellings = _spellings(videos)
    problems, named = [], set()
    for row in table.rows:
        try:
            video = _video(table, row, videos, spellings)
            named.add(video.source)
            if any(row.cells.get(column) for column in ("polyp", "start_s", "end_s")):
                video.polyps.setdefault(_polyp(row, video), []).append(_span(table, row, video))
        except InputError as problem:
            problems.append(problem)
    if problems:
        raise InputErrors("Nothing was evaluated, because some rows cannot be used:", problems)
    return [video for video in videos if video.source not in named]


def _spellings(videos: list[Video]) -> dict[str, list[Video]]:
    """A video may be named by its path or its file name, with or without the suffix, in any case."""
    spellings = defaultdict(list)
    for video in videos:
        path = PurePosixPath(video.source.casefold())
        for spelling in {str(path), str(path.with_suffix("")), path.name, path.stem}:
            spellings[spelling].append(video)
    return spellings


def _video(table: Table, row: Row, videos: list[Video], spellings: dict[str, list[Video]]) -> Video:
    name = row.cells.get("source", "").replace("\\", "/")
    matches = spellings.get(name.casefold(), []) if name else videos
    matches = [video for video in matches if video.source == name] or matches
    if len(matches) == 1:
        return matches[0]
    known = ", ".join(video.source for video in (matches or videos)[:5])
    fault = "fits several videos" if matches else "is not among the segmented videos"
    raise InputError(table.path, f"line {row.line}: source {name!r} {fault} (such as {known})")


def _polyp(row: Row, video: Video) -> str:
    name = row.cells.get("polyp") or f"line {row.line}"
    return next((known for known in video.polyps if label_key(known) == label_key(name)), name)


def _span(table: Table, row: Row, video: Video) -> Span:
    start, end = table.seconds(row, "start_s"), table.seconds(row, "end_s")
    if not 0 <= start <= end:
        raise InputError(table.path, f"line {row.line}: start_s must lie between 0 and end_s")
    if start > video.duration_s:
        reason = f"starts at {start:g} s, but only {video.duration_s:g} s of {video.source} were segmented"
        raise InputError(table.path, f"line {row.line}: {reason}")
    return Span(start, min(end, video.duration_s))
