"""`mucosa import`: annotations to a dataset."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from mucosa.core.errors import InputError, InputErrors, MucosaError
from mucosa.core.files import PathLike
from mucosa.core.output import output_folder
from mucosa.core.parallel import map_ahead
from mucosa.core.progress import Progress, no_progress
from mucosa.core.task import Task
from mucosa.data.formats.item import NEGATIVES, UNLABELLED, Report
from mucosa.data.formats.label_maps import parse_colours
from mucosa.data.formats.masks import MaskNaming
from mucosa.data.importing import contact_sheet, store
from mucosa.data.importing.identity import assign_ids, merge
from mucosa.data.importing.label_mapping import LabelMapper
from mucosa.data.importing.mask_values import LabelOptions
from mucosa.data.importing.patients import PatientRule, form_groups, name_patients, people
from mucosa.data.importing.reading import read_drafts
from mucosa.data.importing.sources import open_sources
from mucosa.data.importing.summary import ImportSummary, summarize
from mucosa.data.splits import assign_splits, keep_patients_in_place, parse_ratio

Paths = PathLike | Iterable[PathLike]


def import_dataset(
    sources: Paths,
    output: PathLike,
    *,
    negatives: Paths = (),
    unlabelled: Paths = (),
    images: PathLike | None = None,
    mask_pattern: str | None = None,
    task: Task | str | None = None,
    labels: str | Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    colours: Mapping[str, str] | None = None,
    patients_from_folders: bool = False,
    patient_pattern: str | None = None,
    same_patients: bool | None = None,
    ratio: str = "8:1:1",
    seed: int = 0,
    progress: Progress = no_progress,
) -> ImportSummary:
    """Make a dataset from annotated pictures, or add to one. The format of each source is found by itself.

    `labels` names the classes in index order, `rename` maps old labels to new, and `colours` maps mask
    colours such as `"#ff0000"` to labels. `images` holds the pictures, if the sources do not. `mask_pattern`
    is a mask's name, such as `"p{name}"`. Files that cannot be used are listed in the result's `skipped`.
    """
    folder, shares, report = Path(output).resolve(), parse_ratio(ratio), Report()
    kinds = ((sources, None), (negatives, NEGATIVES), (unlabelled, UNLABELLED))
    paths = [(path, kind) for given, kind in kinds for path in dict.fromkeys(_resolved(given))]
    if not paths:
        raise MucosaError("Name at least one source to import.")
    if folder in dict(paths):
        raise InputError(folder, "is a source; the dataset needs a folder of its own")
    if task not in (None, *Task):
        raise MucosaError(f"The task is {' or '.join(Task)}, not {task!r}.")
    names = [name for name in (labels.split(",") if isinstance(labels, str) else labels) if name.strip()]
    naming = MaskNaming(mask_pattern, names)
    options = LabelOptions(names, rename or {}, parse_colours(colours or {}), Task(task) if task else None)
    patients = PatientRule(patients_from_folders, patient_pattern)
    with (
        output_folder(folder, "import", (*store.FILES, contact_sheet.NAME)) as staging,
        TemporaryDirectory(dir=staging) as scratch,
    ):
        stored, earlier = store.read_drafts(folder)
        if stored and (stored.shares, stored.seed) != (shares, seed):
            report.notes.append("The ratio or seed differs from last time. It places only new patients.")
        progress("Finding annotations", 0, None)
        opened = open_sources(paths, Path(images).resolve() if images else None, naming, folder, report)
        new = read_drafts(opened, patients, Path(scratch), report, progress)
        mapper = LabelMapper(options, new, stored.label_set if stored else None, report)
        listed = [source.tree.root for source in opened if not source.tree.unreadable]
        drafts, fates = merge(earlier, mapper.usable, listed, report)
        declared = [name for source in opened for name in source.found.labels if name.strip()]
        opened.clear()  # Their lists of files take as much memory as all that follows.
        if report.faults or not (fates["outdated"] or any(draft.is_new for draft in drafts)):
            raise InputErrors("Nothing was imported:", report.faults + report.problems)
        classes = mapper.number(drafts, fates, declared)
        assign_ids(drafts)

        progress("Looking for near-duplicates", 0, None)
        former = stored.former_patients if stored else {}
        former |= {draft.patient: draft.split for draft in fates["removed"] if draft.patient}
        name_patients(drafts, same_patients, report)
        duplicates = form_groups(drafts, same_patients)
        keep_patients_in_place(people(drafts, same_patients), former, report)
        assign_splits(drafts, shares, seed, report)

        for done, _ in enumerate(map_ahead(lambda draft: store.place(draft, classes, staging), drafts), 1):
            progress("Writing masks", done, len(drafts))
        info = store.StoredInfo(
            task=classes.task, labels=list(classes.names), shares=shares, seed=seed, former_patients=former
        )
        store.write_drafts(staging, folder, info, drafts)
        contact_sheet.write_contact_sheet(staging / contact_sheet.NAME, drafts, classes)
        return summarize(folder, classes, drafts, duplicates, fates, report)


def _resolved(paths: Paths) -> list[Path]:
    return [Path(path).resolve() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
