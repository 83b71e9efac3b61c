"""`mucosa evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console

if TYPE_CHECKING:
    from mucosa.evaluation.datasets.result import Evaluation
    from mucosa.evaluation.tables import Table
    from mucosa.evaluation.videos.figures import VideoEvaluation


def command(
    dataset: Annotated[
        Path, typer.Argument(help="A dataset; or, for videos, a table of when each polyp is in view.")
    ],
    model: Annotated[
        str | None, typer.Option(help="A bundled model's name, a run or a model folder.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="A folder of masks named by sample id, or the output of `segment`.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(help="A second model or folder of masks, for a paired comparison.")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(help="test, val, train or all.  [default: test; out-of-fold for a cross-validated run]"),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            help="A column of samples.csv to break figures down by.  [default: all with few values]"
        ),
    ] = None,
    labels: Annotated[
        str,
        typer.Option(
            help="What 0, 1, 2... mean in saved masks, such as non-clean,clean.  [default: as in the dataset]"
        ),
    ] = "",
    output: console.OptionalOutput = None,
    min_confidence: Annotated[
        float | None, typer.Option(help="Drop regions below this confidence.  [default: the model's own]")
    ] = None,
    false_alarm_rate: Annotated[
        float | None,
        typer.Option(
            help="Choose --min-confidence so that at most this share, such as 0.02, of the lesion-free "
            "validation frames is marked."
        ),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Cut saved probability maps at this probability, such as 0.5.")
    ] = None,
    keep_trained: Annotated[
        bool, typer.Option("--keep-trained", help="Also count the pictures that a model was trained on.")
    ] = False,
    paper_measures: Annotated[
        bool,
        typer.Option(
            "--paper-measures",
            help="Add S-measure, weighted F, E-measure, MAE and threshold-averaged Dice, by source.",
        ),
    ] = False,
    seed: Annotated[int, typer.Option(help="Seeds the bootstrap.")] = 0,
    device: console.Device = "auto",
    threads: console.Threads = None,
    as_json: console.Json = False,
) -> None:
    """Measure a model, or anyone's saved masks, against a dataset.

    Given a table with the columns source, polyp, start_s and end_s instead, and the output of `segment` as
    --predictions, measure its findings in videos.
    """
    from mucosa.evaluation.evaluate import evaluate

    console.run(
        lambda progress: evaluate(
            dataset,
            output,
            model=model,
            predictions=predictions,
            against=against,
            split=split,
            by=by or (),
            labels=labels,
            min_confidence=min_confidence,
            false_alarm_rate=false_alarm_rate,
            threshold=threshold,
            keep_trained=keep_trained,
            paper_measures=paper_measures,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
        ),
        lambda result: _describe(result, output),
        as_json,
    )


def _describe(result: "Evaluation | VideoEvaluation", output: Path | None) -> None:
    from mucosa.evaluation.datasets.result import Evaluation

    metrics = result.metrics
    if isinstance(result, Evaluation):
        _describe_dataset(result)
    else:
        print(
            f"Found {metrics['found']} of {metrics['polyps']} polyps in {metrics['minutes']:.1f} minutes.\n"
        )
        console.print_table(["Figure", "Value (95% interval)"], result.headline.items())
    print()
    for caveat in metrics["caveats"]:
        print(f"Note: {caveat}")
    print(f"Report: {output / 'report.html'}" if output else "Add -o FOLDER for the full report.")


def _describe_dataset(result: "Evaluation") -> None:
    from mucosa.evaluation import tables
    from mucosa.evaluation.lesions.paper_table import paper_table

    metrics, headline = result.metrics, result.headline
    split = metrics["split"] + (", out-of-fold masks" if metrics["out_of_fold"] else "")
    print(f"{metrics['model']} on {metrics['samples']:,} samples of {metrics['dataset']} ({split}).")
    print(f"{result.scorer.method}\n")
    rows = [(title, tables.cell(metrics, key)) for key, title in headline.items()]
    console.print_table(["Figure", "Value (95% interval)"], rows)
    if len(metrics["labels"]) > 2:
        _print(tables.class_table(metrics), "Means over the images that contain each class:")
    for model, table in tables.lesion_confusion_tables(metrics).items():
        _print(table, f"Lesions, as {model} marks them:")
    for column, parts in metrics["by"].items():
        _print(tables.subgroup_table(column, parts, headline))
    if "against" in metrics:
        _print(tables.comparison_table(metrics, headline), with_interval="Difference")
    _print(
        tables.operating_table(metrics),
        "The --min-confidence to use, from the validation frames:",
        with_interval="Share marked",
    )
    _print(paper_table(metrics.get("paper_table", [])), "As papers report it:")


def _print(table: "Table", title: str = "", with_interval: str | None = None) -> None:
    if not table.rows:
        return
    shown = [column == with_interval for column in table.columns[1:]]
    rows = (
        [name, *(cell if is_shown else cell.text for cell, is_shown in zip(cells, shown, strict=True))]
        for name, cells in table.rows
    )
    print(f"\n{title}".rstrip("\n"))
    console.print_table(table.columns, rows)
