"""What a run of `segment` has left to do in its folder, and what it calls each source."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from mucosa.cohorts.design import Design
from mucosa.cohorts.rerun import Earlier, Given, Rerun, content_digest
from mucosa.core.errors import InputError
from mucosa.core.names import claim, folded, shortest_distinct
from mucosa.core.origins import ORIGINS_FILE, read_origins, write_origins
from mucosa.core.output import Draft, files_under, files_written
from mucosa.media.source_names import without_suffix
from mucosa.media.sources import Source
from mucosa.polyps.results.reader import read_result
from mucosa.polyps.results.schema import Record, Settings, Video, parts_folder
from mucosa.polyps.results.summary import Summary
from mucosa.polyps.results.writer import drafted_records
from mucosa.polyps.review.edits import edits_file, pictures_folder


class Plan:
    """It changes nothing until `begin`, and raises at once where finished work is in the way."""

    def __init__(self, sources: Sequence[Source], draft: Draft, settings: Settings, rerun: Rerun) -> None:
        self._draft, self._settings, self._rerun = draft, settings, rerun
        self._last = _last_result(draft.folder, rerun.replace)
        self._published = {record.stem: record for record in (self._last.records if self._last else ())}
        self._written = files_written(draft.folder)
        records = dict(self._earlier_records(sources))
        given = [Given(source.name, source.path, partial(content_digest, source)) for source in sources]
        pairs, absent = rerun.pair(given, list(records))
        reused = {
            number: records[earlier]
            for number, earlier in pairs.items()
            if earlier.is_alike and self._serves(records[earlier], sources[number], given[number].content)
        }
        self._reused = [*(records[earlier] for earlier in absent), *reused.values()]
        named = _named(sources, reused, self._reused)
        self.done = [record for record in self._reused if record.is_whole]
        self.todo = [source for n, source in enumerate(named) if not (n in reused and reused[n].is_whole)]
        self.stems = [*(records[earlier].stem for earlier in absent), *(source.stem for source in named)]
        """Of the result to come, in order."""
        self.paths = {records[earlier].stem: earlier.path for earlier in absent if earlier.path}
        self.paths |= {source.stem: source.path for source in named}
        self._redone = {named[n].name for n, each in pairs.items() if records[each].stem in self._published}
        self._lost_reviews()

    @property
    def videos(self) -> dict[str, Path]:
        """Those of the result to come, by name."""
        stems = {each.source: each.stem for each in self.done if isinstance(each, Video)}
        stems |= {each.name: each.stem for each in self.todo if each.is_video}
        return {name: self.paths.get(stem, Path(name)) for name, stem in stems.items()}

    @property
    def design(self) -> Design | None:
        """The last result's table and groups, which `--add` keeps."""
        return self._last.index.design if self._last and self._rerun.add else None

    @property
    def differences(self) -> list[str]:
        """The settings in which the last result differs."""
        last = self._last.index.settings if self._last else self._settings
        return [name.replace("_", " ") for name, value in last if value != getattr(self._settings, name)]

    def begin(self) -> None:
        draft = self._draft
        draft.keep(name for record in self._reused if self._is_published(record) for name in record.files())
        drafted = [record for record in self._reused if not self._is_published(record)]
        parts = [files_under(draft.path / parts_folder(record.stem), draft.path) for record in drafted]
        draft.clear(but={ORIGINS_FILE}.union(*(record.files() for record in drafted), *parts))
        write_origins(draft.path, draft.folder, self.paths)

    def finish(self, outcomes: Sequence[Record | InputError]) -> list[Record]:
        """The result's records. A reviewer may have been at work meanwhile."""
        draft, failures = self._draft, [each for each in outcomes if isinstance(each, InputError)]
        records = {each.stem: each for each in [*self.done, *outcomes] if not isinstance(each, InputError)}
        if records:
            self._rerun.refuse_losing_results([each for each in failures if each.source in self._redone])
        for stem in self._lost_reviews():
            for name in (edits_file(stem), pictures_folder(stem)):
                draft.dropped += files_under(draft.folder / name, draft.folder)
        draft.clear(but={ORIGINS_FILE}.union(*(record.files() for record in records.values())))
        return [records[stem] for stem in self.stems if stem in records]

    def _earlier_records(self, sources: Sequence[Source]) -> Iterator[tuple[Earlier, Record]]:
        """What an interrupted run has made of a source stands in for its last result, if it can be used."""
        draft, digest = self._draft, self._settings.digest
        origins = self._last.origins if self._last else {}
        found = {stem: (record, origins.get(stem)) for stem, record in self._published.items()}
        origins = read_origins(draft.path, draft.folder)
        videos = {source.path.resolve() for source in sources if source.is_video}
        for record in drafted_records(draft):
            path = origins.get(record.stem)
            is_of_use = record.settings == digest or record.stem not in found
            if is_of_use and (record.is_whole or path in videos):
                found[record.stem] = record, path
        for record, path in found.values():
            is_alike, is_drafted = record.settings == digest, not self._is_published(record)
            yield Earlier(record.source, path, record.content, is_alike, is_drafted, record.is_whole), record

    def _serves(self, record: Record, source: Source, content: str) -> bool:
        """Unless it is reviewed, a result is made again if it lacks a file, or `--replace` renames it."""
        if not content or record.content != content:
            return False
        if not self._is_published(record) or self._is_reviewed(record.stem):
            return True
        files = (self._draft.folder / name for name in record.files() if name in self._written)
        return all(map(Path.exists, files)) and not (self._rerun.replace and record.stem != source.stem)

    def _lost_reviews(self) -> list[str]:
        """The stems with decisions about a result that does not stay."""
        kept = {record.stem for record in self._reused if self._is_published(record)}
        names = {each.stem: each.name for each in self.todo} | {
            s: r.source for s, r in self._published.items()
        }
        lost = [stem for stem in {*names, *self.stems} - kept if self._is_reviewed(stem)]
        cause = f"it differs in: {', '.join(self.differences)}" if self.differences else "files have changed"
        self._rerun.refuse_losing_reviews(sorted(names.get(stem, stem) for stem in lost), cause)
        return lost

    def _is_published(self, record: Record) -> bool:
        return self._published.get(record.stem) is record

    def _is_reviewed(self, stem: str) -> bool:
        return (self._draft.folder / edits_file(stem)).exists()


def _last_result(folder: Path, may_be_dropped: bool) -> Summary | None:
    try:
        return read_result(folder) if files_written(folder) else None
    except InputError as error:
        if may_be_dropped:
            return None
        advice = "To start afresh in this folder, add --replace"
        raise InputError(error.source, f"{error.reason}. {advice}") from error


def _named(sources: Sequence[Source], reused: dict[int, Record], staying: Collection[Record]) -> list[Source]:
    """A source keeps the name that its result has. One that would clash with it gets its folder in front."""
    names, stems = {folded(each.source) for each in staying}, {folded(each.stem) for each in staying}
    named = [
        replace(source, name=reused[n].source, stem=reused[n].stem) if n in reused else source
        for n, source in enumerate(sources)
    ]
    clashing = [
        n
        for n, source in enumerate(sources)
        if n not in reused and (folded(source.name) in names or folded(source.stem) in stems)
    ]
    settled = [named[n] for n in set(range(len(named))).difference(clashing)]
    names.update(folded(source.name) for source in settled)
    stems.update(folded(source.stem) for source in settled)
    parts = [[*sources[n].folder.resolve().parts[1:], sources[n].within_folder] for n in clashing]
    for n, name in zip(clashing, shortest_distinct(parts, "/", names), strict=True):
        named[n] = replace(sources[n], name=name, stem=claim(without_suffix(name), stems))
    return named
