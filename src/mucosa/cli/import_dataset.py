"""`mucosa import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mucosa.cli import console
from mucosa.core.errors import MucosaError
from mucosa.core.task import Task

if TYPE_CHECKING:
    from mucosa.core.progress import Progress
    from mucosa.data.importing.summary import ImportSummary


def command(
    output: console.Output,
    sources: Annotated[
        list[Path] | None, Argument(help="Folders of annotated pictures or of negatives, or COCO files.")
    ] = None,
    negatives: Annotated[
        list[Path] | None, Option(help="A folder in which no picture shows a lesion, whatever else it holds.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None, Option(help="A folder of pictures without truth, for `train --teacher`.")
    ] = None,
    images: Annotated[
        Path | None, Option(help="Where the pictures are, if not with their annotations.")
    ] = None,
    mask_pattern: Annotated[
        str | None,
        Option(metavar="PATTERN", help="A mask's name without its suffix: 'p{name}' or '{name}_{label}'."),
    ] = None,
    task: Annotated[
        Task | None,
        Option(help="What the dataset is for.  [default: cleanliness for its labels, else lesions]"),
    ] = None,
    labels: Annotated[
        str, Option(help="The classes in index order, such as background,adenoma,hyperplastic.")
    ] = "",
    rename: Annotated[list[str] | None, Option(metavar="OLD=NEW", help="Rename or merge a label.")] = None,
    colour: Annotated[
        list[str] | None,
        Option(
            "--colour",
            "--color",
            metavar="COLOUR=LABEL",
            help="What a colour in the masks means, such as red=adenoma.",
        ),
    ] = None,
    patients_from_folders: Annotated[
        bool, Option("--patients-from-folders", help="Each sub-folder is a patient.")
    ] = False,
    patient_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Finds the patient in a file name, such as '^(P[0-9]+)_'.")
    ] = None,
    same_patients: Annotated[
        bool | None,
        Option(
            "--same-patients/--separate-patients",
            help="Whether a patient name in two sources is one person.  [default: yes, except 1 to 999]",
        ),
    ] = None,
    ratio: Annotated[str, Option(help="train:val:test, for pictures whose split is not given.")] = "8:1:1",
    seed: Annotated[int, Option(help="Chooses the split.")] = 0,
    as_json: console.Json = False,
) -> None:
    """Make a dataset from LabelMe, masks, COCO, CVAT, VOC or YOLO files.

    The format is found by itself. Importing into a dataset again adds to it and corrects it, and no patient
    changes split. --negatives, --unlabelled, --rename and --colour may be repeated.
    """
    from mucosa.data.importing.import_dataset import import_dataset

    def job(progress: "Progress") -> "ImportSummary":
        return import_dataset(
            sources or (),
            output,
            negatives=negatives or (),
            unlabelled=unlabelled or (),
            images=images,
            mask_pattern=mask_pattern,
            task=task,
            labels=labels,
            rename=_pairs(rename, "--rename OLD=NEW"),
            colours=_pairs(colour, "--colour COLOUR=LABEL"),
            patients_from_folders=patients_from_folders,
            patient_pattern=patient_pattern,
            same_patients=same_patients,
            ratio=ratio,
            seed=seed,
            progress=progress,
        )

    console.run(job, _describe, as_json)


def _pairs(options: list[str] | None, usage: str) -> dict[str, str]:
    pairs = {}
    for option in options or ():
        old, _, new = (part.strip() for part in option.rpartition("="))
        if not old or not new:
            raise MucosaError(f"Write {usage}, not {option!r}.")
        pairs[old] = new
    return pairs


def _describe(summary: "ImportSummary") -> None:
    from mucosa.data.importing.contact_sheet import NAME

    rows = [*summary.sources.items(), *([("all", summary.total)] if len(summary.sources) > 1 else [])]
    console.print_table(
        ["source", "format", "pictures", "negatives", "patients", "train", "val", "test"],
        [
            [
                name,
                "" if each is summary.total else ", ".join(each.formats),
                each.samples,
                each.negatives,
                each.patients or "unknown",
                *each.splits.values(),
            ]
            for name, each in rows
        ],
    )
    shown = (f"{name} (in {count:,})" for name, count in summary.pictures_with.items())
    print(f"\nLabels: {summary.labels.names[0]},", ", ".join(shown))
    print("Samples:", ", ".join(f"{count:,} {change}" for change, count in summary.changes.items() if count))
    if summary.duplicates:
        print(f"Pictures with a near-duplicate: {sum(map(len, summary.duplicates)):,}")
    for warning in summary.warnings:
        print(f"Warning: {warning}")
    print(f"\nCheck the outlines in {summary.folder / NAME}")
