import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console

if TYPE_CHECKING:
    from mucosa.training.train import Run


def command(
    dataset: Annotated[Path, typer.Argument(help="A folder made by `mucosa import`.")],
    output: console.Output,
    recipe: Annotated[str | None, typer.Option(help="A built-in recipe's name, or a TOML file.")] = None,
    init: Annotated[str | None, typer.Option(help="A model to fine-tune, such as polyp.")] = None,
    teacher: Annotated[str | None, typer.Option(help="A model to distil, such as polyp-accurate.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Train for this long.")] = None,
    samples: Annotated[int | None, typer.Option(help="Train on this many examples.")] = None,
    folds: Annotated[int | None, typer.Option(help="Also cross-validate by patient.")] = None,
    seed: Annotated[int, typer.Option(help="Fixes the starting weights and the examples.")] = 0,
    device: console.Device = "auto",
    encoder_weights: Annotated[
        Path | None, typer.Option(help="The encoder's .safetensors file, for a machine that is offline.")
    ] = None,
    as_json: console.Json = False,
) -> None:
    """Train a model. Run the same command again to resume it."""
    from mucosa.training.train import train

    console.run(
        lambda progress: train(
            dataset, output, recipe=recipe, init=init, teacher=teacher, minutes=minutes, samples=samples,
            folds=folds, seed=seed, device=device, encoder_weights=encoder_weights, progress=progress,
        ),
        lambda run: _describe(run, dataset),
        as_json,
    )  # fmt: skip


def _describe(run: "Run", dataset: Path) -> None:
    training, dice = run.card.training, run.card.metrics["validation"]["val_dice"]
    print(f"Trained on {training['samples_seen']:,} examples in {training['minutes']:.1f} minutes.")
    print(f"Validation Dice {dice:.3f}. Curves: {run.folder / 'report.html'}")
    print("Next:", shlex.join(["mucosa", "evaluate", str(dataset), "--model", str(run.folder)]))
