"""The user's table of when each polyp is in view."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from mucosa.core.errors import InputError, InputErrors
from mucosa.core.labels import label_key
from mucosa.core.names import NameIndex
from mucosa.core.tables.table import Row, Table, read_table
from mucosa.evaluation.videos.matching import Video
from mucosa.evaluation.videos.spans import Span


def read_polyps(path: Path, videos: list[Video], index: NameIndex) -> dict[str, dict[str, list[Span]]]:
    """When each polyp is in view, for each of `videos` that a row names."""
    table, by_name = read_table(path, ("start_s", "end_s")), {video.source: video for video in videos}
    polyps: dict[str, dict[str, list[Span]]] = {}
    problems = []
    for row in table.rows:
        try:
            video = _video(table, row, by_name, index)
            own = polyps.setdefault(video.source, {})
            if any(row.cells.get(column) for column in ("polyp", "start_s", "end_s")):
                own.setdefault(_polyp(row, own), []).append(_span(table, row, video))
        except InputError as problem:
            problems.append(problem)
    if problems:
        raise InputErrors("Nothing was evaluated, because some rows cannot be used:", problems)
    return polyps


def _video(table: Table, row: Row, videos: Mapping[str, Video], index: NameIndex) -> Video:
    name = row.cells.get("source", "")
    matches = index.find(name) if name else list(videos)
    if len(matches) == 1:
        return videos[matches[0]]
    known = ", ".join(list(matches or videos)[:5])
    fault = "fits several videos" if matches else "is not among the segmented videos"
    raise InputError(table.path, f"line {row.line}: source {name!r} {fault} (such as {known})")


def _polyp(row: Row, named: Iterable[str]) -> str:
    name = row.cells.get("polyp") or f"line {row.line}"
    return next((known for known in named if label_key(known) == label_key(name)), name)


def _span(table: Table, row: Row, video: Video) -> Span:
    start, end = table.seconds(row, "start_s"), table.seconds(row, "end_s")
    if not 0 <= start <= end:
        raise InputError(table.path, f"line {row.line}: start_s must lie between 0 and end_s")
    if start > video.duration_s:
        reason = f"starts at {start:g} s, but only {video.duration_s:g} s of {video.source} were segmented"
        raise InputError(table.path, f"line {row.line}: {reason}")
    return Span(start, min(end, video.duration_s))
