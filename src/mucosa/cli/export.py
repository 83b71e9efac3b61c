from typing import Annotated

import typer

from mucosa.cli import console


def command(
    run: Annotated[str, typer.Argument(help="A training run, or any model.")],
    output: console.Output,
    name: Annotated[str | None, typer.Option(help="The name on its card.  [default: the folder's]")] = None,
    weights: Annotated[bool, typer.Option(help="Include the weights that fine-tuning needs.")] = True,
    credit: Annotated[str, typer.Option(help="Whom the card credits for your own pictures.")] = "",
    terms: Annotated[str, typer.Option(help="The terms of use of your own pictures.")] = "",
    as_json: console.Json = False,
) -> None:
    """Pack a run's model into a folder that holds no picture or file name."""
    from mucosa.training.export import export

    console.run(
        lambda _: export(run, output, name=name, weights=weights, credit=credit, terms=terms),
        lambda model: print(f"Wrote {model.folder} ({model.megabytes} MB). Use it with --model."),
        as_json,
    )
