"""Where a source's pixels can come from."""

from collections.abc import Iterator
from typing import NamedTuple

from mucosa.media.sources import Source, find_sources
from mucosa.polyps.results.schema import Record
from mucosa.polyps.results.summary import Summary


class Supply(NamedTuple):
    source: Source
    is_drawn: bool
    is_gated: bool


def knew_the_gate(summary: Summary) -> bool:
    """Format 1, which stored no digest of its model, is older."""
    return bool(summary.index.settings.model)


def supplies(summary: Summary, record: Record) -> Iterator[Supply]:
    """The best first. An overlay that has yet to be gated is the last resort: outlines can pass for text."""
    is_gated = knew_the_gate(summary) and not summary.index.settings.keep_border
    found = find_sources(summary.file(record.overlay))[0] if record.overlay else []
    overlays = [Supply(source, is_drawn=True, is_gated=is_gated) for source in found]
    yield from overlays if is_gated else ()
    path = summary.path_of(record)
    for source in find_sources(path)[0] if path else ():
        yield Supply(source, is_drawn=False, is_gated=False)
    yield from () if is_gated else overlays
