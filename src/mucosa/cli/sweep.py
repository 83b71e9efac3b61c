"""`mucosa sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console

if TYPE_CHECKING:
    from mucosa.selection.sweep.sweep import Sweep

_CANDIDATE_HELP = (
    "What to compare; repeat for several. paper (Yan et al.'s 21), light, an architecture such as unet, "
    "any of those with a timm encoder (unet/resnet18), or a recipe.  [default: paper and light]"
)
_FORMATS = {"iou": ".3f", "f1": ".3f", "params": ".2f", "gmacs": ".2f", "fps": ".1f", "train_samples": "d"}


def command(
    dataset: Annotated[Path, typer.Argument(help="A dataset made by `mucosa import`.")],
    output: console.Output,
    candidate: Annotated[list[str] | None, typer.Option("--candidate", "-c", help=_CANDIDATE_HELP)] = None,
    recipe: Annotated[
        str, typer.Option(help="How candidates train: a built-in name or a TOML file.")
    ] = "yan2023",
    samples: Annotated[int | None, typer.Option(help="Each candidate's budget, in pictures seen.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Each candidate's budget, in minutes.")] = None,
    size: Annotated[
        int | None, typer.Option(help="The input size in pixels.  [default: the recipe's]")
    ] = None,
    stage: Annotated[str, typer.Option(help="all; train; or speed, which needs a quiet machine.")] = "all",
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on a Dask cluster.")] = None,
    seed: Annotated[int, typer.Option(help="The same for every candidate.")] = 0,
    device: console.Device = "auto",
    as_json: console.Json = False,
) -> None:
    """Train and measure many candidate models on one budget. Run it again to resume."""
    from mucosa.selection.sweep.sweep import DEFAULT_CANDIDATES, sweep

    console.run(
        lambda progress: sweep(
            dataset,
            output,
            candidates=candidate or DEFAULT_CANDIDATES,
            recipe=recipe,
            samples=samples,
            minutes=minutes,
            size=size,
            stage=stage,
            scheduler=scheduler,
            seed=seed,
            device=device,
            progress=progress,
        ),
        _describe,
        as_json,
    )


def _describe(result: "Sweep") -> None:
    console.print_table(
        ["candidate", *_FORMATS],
        (
            [
                row["name"],
                *("" if row[key] is None else format(row[key], spec) for key, spec in _FORMATS.items()),
            ]
            for row in result.candidates
        ),
    )
    is_timed = all(row["fps"] is not None for row in result.candidates)
    step = "give this folder to `mucosa rank`" if is_timed else "run this again with --stage speed"
    print(f"\nScores are on the validation split. Written to {result.folder}; next, {step}.")
