"""The steps of an import, from sources to a dataset in a staging folder."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from mucosa.core.errors import InputError, InputErrors
from mucosa.core.labels import LabelSet
from mucosa.core.parallel import map_ahead
from mucosa.core.progress import Progress
from mucosa.data.formats.item import Item
from mucosa.data.groups import form_groups, people
from mucosa.data.importing import contact_sheet, store
from mucosa.data.importing.identity import merge
from mucosa.data.importing.ids import assign_ids
from mucosa.data.importing.naming import Namer, Naming
from mucosa.data.importing.patients import PatientRule, name_patients
from mucosa.data.importing.reading import Source, open_source, read_record, source_names
from mucosa.data.importing.record import Record
from mucosa.data.importing.summary import ImportSummary, summarize
from mucosa.data.lists import examples
from mucosa.data.splits import Shares, assign_splits, is_overruled, keep_patients_in_place

_NO_ANNOTATION = "has no mask or annotation; if it shows no lesion, put it in a folder of negatives"


@dataclass
class Importer:
    folder: Path
    """Where the dataset will be, and where an earlier one may be."""
    naming: Naming
    patients: PatientRule
    shares: Shares
    seed: int
    progress: Progress
    _skipped: list[InputError] = field(default_factory=list)
    _faults: list[InputError] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)

    def run(self, paths: list[tuple[Path, str | None]], images: Path | None, staging: Path) -> ImportSummary:
        """`paths` holds each source with its kind, where the user has declared one."""
        info, earlier = store.read_records(self.folder)
        if info and (info.shares, info.seed) != (self.shares, self.seed):
            self._notes.append(
                "The ratio or seed differs from the last import's. It places only new patients."
            )
        sources = self._open(paths, images)
        scratch = staging / "scratch"
        scratch.mkdir()
        namer = Namer(self.naming, self._read(sources, scratch), info.label_set if info else None)
        merged = merge(earlier, namer.usable, [source.tree.root for source in sources])
        declared = [name for source in sources for name in source.found.labels if name.strip()]
        sources.clear()  # Their lists of files take as much memory as all that follows.
        records = merged.records
        self._skipped += namer.problems + merged.problems
        self._notes += namer.notes + merged.notes
        self._stop_unless(bool(merged.outdated) or any(record.is_new for record in records))

        labels = namer.number(records, merged.replaced + merged.removed, declared)
        assign_ids(records)
        former = (info.former_patients if info else {}) | {
            r.patient: r.split for r in merged.removed if r.patient
        }
        duplicates = self._split(records, former)
        self._write(records, labels, former, staging)
        shutil.rmtree(scratch)

        summary = summarize(self.folder, labels, records, duplicates, merged.changes)
        return replace(summary, warnings=summary.warnings + self._notes, skipped=self._skipped)

    def _open(self, paths: list[tuple[Path, str | None]], images: Path | None) -> list[Source]:
        sources = []
        names = source_names([path for path, _ in paths])
        for done, (path, kind) in enumerate(paths):
            self.progress("Finding annotations", done, len(paths))
            try:
                source = open_source(path, names[path], kind, images, self.folder)
            except InputError as fault:
                self._faults.append(fault)
                continue
            sources.append(source)
            self._faults += source.faults
            self._skipped += source.found.problems
            self._notes += source.found.notes
        return sources

    def _read(self, sources: list[Source], scratch: Path) -> list[Record]:
        def read(job: tuple[Source, Item]) -> Record | InputError:
            try:
                return read_record(*job, self.patients, scratch)
            except InputError as problem:
                return problem.detached()

        jobs = _one_for_each_picture(sources)
        bare = dict.fromkeys(path for source in sources for path in source.found.bare if path not in jobs)
        # First, so that the one broken file that left thousands bare is not scrolled off the screen.
        self._skipped[:0] = [InputError(path, _NO_ANNOTATION) for path in bare]
        records = []
        for done, result in enumerate(map_ahead(read, jobs.values()), 1):
            if isinstance(result, Record):
                records.append(result)
            else:
                self._skipped.append(result)
            self.progress("Reading pictures", done, len(jobs))
        return records

    def _stop_unless(self, has_something: bool) -> None:
        if self._faults or not has_something:
            raise InputErrors("Nothing was imported:", self._faults + self._skipped)

    def _split(self, records: list[Record], former: dict[str, str]) -> list[list[Record]]:
        """Returns the sets of near-duplicates."""
        self.progress("Looking for near-duplicates", 0, None)
        self._notes += name_patients(records, self.patients.are_shared)
        namesakes_too = self.patients.are_shared is not False
        duplicates = form_groups(records, namesakes_too)
        released = keep_patients_in_place(people(records, namesakes_too), former)
        assign_splits(records, self.shares, self.seed)
        if released:
            self._notes.append(
                f"Pictures split afresh, now that their patients are known: {len(released):,}. "
                "Train again: an earlier model may have seen what is now the test split."
            )
        if overruled := [record for record in records if record.is_new and is_overruled(record)]:
            self._notes.append(
                "An earlier import's split overrules the one now given for "
                f"{examples([record.id for record in overruled])}. To split afresh, import into a new folder."
            )
        return duplicates

    def _write(self, records: list[Record], labels: LabelSet, former: dict[str, str], staging: Path) -> None:
        for done, _ in enumerate(map_ahead(lambda record: store.place(record, labels, staging), records), 1):
            self.progress("Writing masks", done, len(records))
        info = store.StoredInfo(
            task=labels.task,
            labels=list(labels.names),
            shares=dict(self.shares),
            seed=self.seed,
            former_patients=former,
        )
        store.write_records(staging, self.folder, info, records)
        contact_sheet.write_contact_sheet(staging / contact_sheet.NAME, records, labels)


def _one_for_each_picture(sources: list[Source]) -> dict[Path, tuple[Source, Item]]:
    """Where sources overlap the later wins, but a bare picture never beats an annotation, even a bad one."""
    jobs: dict[Path, tuple[Source, Item]] = {}
    annotated: set[Path] = set()
    for source in sources:
        annotated |= source.found.explained | {item.image for item in source.found.items if item.annotation}
    for source in sources:
        jobs |= {i.image: (source, i) for i in source.found.items if i.annotation or i.image not in annotated}
    return jobs
