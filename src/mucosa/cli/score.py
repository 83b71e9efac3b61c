"""`mucosa score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console, statistics

if TYPE_CHECKING:
    from mucosa.capsule.cohort import Cohort
    from mucosa.capsule.study import Study

Studies = Annotated[
    list[Path], typer.Argument(metavar="STUDY...", help="Each a folder of frames, a video or a DICOM file.")
]
Start = Annotated[
    str | None,
    typer.Option(
        "--from",
        metavar="FRAME",
        help="The small bowel's first frame: its number from 0, its file name, or H:MM:SS.",
    ),
]
End = Annotated[str | None, typer.Option("--to", metavar="FRAME", help="Its last frame, which is included.")]
BoundsTable = Annotated[
    Path | None, typer.Option(metavar="CSV", help="Each study's bounds, in the columns study, from and to.")
]
Each = Annotated[bool, typer.Option("--each", help="Take each video and sub-folder of STUDY as a study.")]
_COLUMNS = {
    "study": ("name", ""), "score": ("score", ".3f"), "band": ("band", ""),
    "over distinct views": ("distinct_score", ".3f"), "stood still": ("still_share", ".0%"),
    "frames": ("frames", ","), "scope": ("scope", ""),
}  # fmt: skip


def command(
    studies: Studies,
    output: console.OptionalOutput = None,
    model: console.Model = "capsule",
    start: Start = None,
    end: End = None,
    bounds: BoundsTable = None,
    frame_rate: Annotated[
        float | None, typer.Option(help="Frames captured a second. The report then speaks in times.")
    ] = None,
    each: Each = False,
    add: console.Add = False,
    replace: console.Replace = False,
    scheduler: console.Scheduler = None,
    table: statistics.Table = None,
    by: statistics.By = None,
    reader: statistics.Reader = None,
    against: statistics.Against = None,
    device: console.Device = "auto",
    threads: console.Threads = None,
    as_json: console.Json = False,
) -> None:
    """Score how much of the mucosa a capsule study shows.

    Several studies give one table. Run an interrupted command again, and it resumes.
    """
    from mucosa.capsule.score import score

    console.run(
        lambda progress: score(
            studies[0] if len(studies) == 1 else studies,
            output,
            model=model,
            start=start,
            end=end,
            bounds=bounds,
            frame_rate=frame_rate,
            each=each,
            add=add,
            replace=replace,
            scheduler=scheduler,
            table=table,
            by=by,
            reader=reader,
            against=against,
            device=device,
            threads=threads,
            progress=progress,
        ),
        _describe,
        as_json,
    )


def _describe(result: "Study | Cohort") -> None:
    from mucosa.capsule.study import Study

    if isinstance(result, Study):
        _describe_study(result)
    else:
        _describe_cohort(result)
        statistics.describe_statistics(result.statistics)
    if result.output:
        print(f"Report: {result.output / 'report.html'}")


def _describe_cohort(cohort: "Cohort") -> None:
    rows = [
        [
            "-" if (value := getattr(study, key)) is None else format(value, form)
            for key, form in _COLUMNS.values()
        ]
        for study in cohort.studies
    ]
    console.print_table(list(_COLUMNS), rows)
    for study in cohort.studies:
        for warning in study.warnings:
            print(f"Warning: {study.name}: {warning}")


def _describe_study(study: "Study") -> None:
    whole = study.overall
    print(f"{study.name}: {study.scope}, frames {whole.first:,} to {whole.last:,} ({whole.frames:,} scored)")
    print(f"Visualization scale {study.score:.3f} ({study.band})")
    print(
        f"Over {study.distinct_views:,} distinct views {study.distinct_score:.3f}; "
        f"the capsule stood still in {study.still_share:.0%} of the frames"
    )
    if whole.dark is not None:
        print(f"Dark {whole.dark:.1%}, floats and bubbles {whole.floats:.1%}")
    print(f"Ju et al.'s figure, with the corners counted as clean: {study.paper_score:.3f}")
    if study.parts > 1:
        print(f"It joins {study.parts} videos or folders. If they are separate studies, add --each.")
    for warning in study.warnings:
        print(f"Warning: {warning}")
