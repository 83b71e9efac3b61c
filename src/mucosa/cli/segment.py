"""`mucosa segment`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console, statistics

if TYPE_CHECKING:
    from mucosa.polyps.results.summary import Summary

_FINDINGS_SHOWN = 20


def command(
    inputs: Annotated[list[Path], typer.Argument(help="Images, videos, DICOM files or folders of them.")],
    output: console.Output,
    model: console.Model = "polyp",
    min_confidence: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Lower finds more, with more false alarms.  [default: the model's]"),
    ] = None,
    overlay: Annotated[bool, typer.Option(help="Write overlays. A video is quicker without.")] = True,
    keep_border: Annotated[
        bool, typer.Option("--keep-border", help="Keep what lies outside the field of view, names included.")
    ] = False,
    labelme: Annotated[bool, typer.Option("--labelme", help="Also write LabelMe files to correct.")] = False,
    coco: Annotated[bool, typer.Option("--coco", help="Also write a COCO dataset, as CVAT reads.")] = False,
    dicom: Annotated[
        bool, typer.Option("--dicom", help="Also write a DICOM Segmentation for each DICOM still.")
    ] = False,
    every_frame: Annotated[
        bool, typer.Option("--every-frame", help="Look at every frame of quiet stretches too. Slower.")
    ] = False,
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
    """Outline polyps in images, videos and DICOM.

    Run the same command again, and it resumes, or analyses only what is new.
    """
    from mucosa.polyps.segment import segment

    console.run(
        lambda progress: segment(
            inputs,
            output,
            model=model,
            min_confidence=min_confidence,
            overlay=overlay,
            keep_border=keep_border,
            labelme=labelme,
            coco=coco,
            dicom=dicom,
            every_frame=every_frame,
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
        describe,
        as_json,
    )


def describe(summary: "Summary") -> None:
    from mucosa.core.times import clock

    if summary.stills and not summary.card.task.has_lesions:
        print(f"Images: {len(summary.stills):,}")
    elif summary.stills:
        marked = sum(still.regions > 0 for still in summary.stills)
        print(f"Images: {len(summary.stills):,}, with a region: {marked:,}")
    findings = summary.findings
    if summary.videos:
        frames = sum(video.frames for video in summary.videos)
        print(f"Videos: {len(summary.videos):,}, frames: {frames:,}, findings: {len(findings):,}")
    if findings:
        rows = [
            (f.source, f.number, f.label, clock(f.start_s), clock(f.end_s), f"{f.confidence:.0%}")
            for f in findings[:_FINDINGS_SHOWN]
        ]
        console.print_table(("video", "finding", "label", "from", "to", "confidence"), rows)
    if len(findings) > _FINDINGS_SHOWN:
        print(f"All findings are in {summary.folder / 'findings.csv'}")
    if not summary.index.design.is_empty:
        statistics.describe_statistics(summary.procedures.statistics)
    if summary.card.task.has_lesions:
        print(f"To accept, reject and draw: mucosa review {summary.folder}")
    print(f"Report: {summary.folder / 'report.html'}")
