"""The `mucosa` command. Each module beside this one holds one command, and imports its job only when run."""

import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from mucosa import __version__
from mucosa.cli import (
    demo,
    evaluate,
    export,
    import_dataset,
    models,
    rank,
    review,
    sample,
    score,
    segment,
    serve,
    share,
    sweep,
    train,
)

# Plain help text: Rich alone would take most of the time that `--help` may use.
app = typer.Typer(
    help="Outline polyps, score capsule studies, and train on your own annotations.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (
    demo,
    segment,
    score,
    sample,
    review,
    serve,
    share,
    import_dataset,
    train,
    evaluate,
    sweep,
    rank,
    export,
    models,
):
    app.command(module.__name__.removeprefix("mucosa.cli.").removesuffix("_dataset"))(module.command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mucosa {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # Piped on Windows, it cannot encode every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="mucosa")
