"""`mucosa import`: annotations to a dataset."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.files import PathLike
from mucosa.core.output import output_folder
from mucosa.core.progress import Progress, no_progress
from mucosa.data.formats.item import NEGATIVES, UNLABELLED, Legend
from mucosa.data.formats.legends import parse_colour
from mucosa.data.importing import contact_sheet, store
from mucosa.data.importing.importer import Importer
from mucosa.data.importing.naming import Naming
from mucosa.data.importing.patients import PatientRule
from mucosa.data.importing.summary import ImportSummary
from mucosa.data.splits import parse_ratio

Paths = PathLike | Iterable[PathLike]


def import_dataset(
    sources: Paths,
    output: PathLike,
    *,
    negatives: Paths = (),
    unlabelled: Paths = (),
    images: PathLike | None = None,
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
    colours such as `"#ff0000"` to labels. `images` holds the pictures, if the sources do not. Files that
    cannot be used are left out, and listed in the result's `skipped`.
    """
    folder = Path(output).resolve()
    kinds = ((sources, None), (negatives, NEGATIVES), (unlabelled, UNLABELLED))
    paths = [(path, kind) for given, kind in kinds for path in dict.fromkeys(_resolved(given))]
    if not paths:
        raise MucosaError("Name at least one source to import.")
    if folder in dict(paths):
        raise InputError(folder, "is a source; the dataset needs a folder of its own")
    legend = Legend(by_colour={parse_colour(colour): name for colour, name in (colours or {}).items()})
    naming = Naming(labels.split(",") if isinstance(labels, str) else labels, rename or {}, legend)
    patients = PatientRule(patients_from_folders, patient_pattern, same_patients)
    importer = Importer(folder, naming, patients, parse_ratio(ratio), seed, progress)
    with output_folder(folder, "import", (*store.FILES, contact_sheet.NAME)) as staging:
        return importer.run(paths, Path(images).resolve() if images else None, staging)


def _resolved(paths: Paths) -> list[Path]:
    return [Path(path).resolve() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
