"""The `mucosa` command. Each module beside this one holds one command, and imports its job only when run."""

from importlib import import_module
from importlib.util import find_spec

import typer

# Plain help text: Rich alone would take most of the time that `--help` may use.
app = typer.Typer(
    help="Outline polyps, score capsule studies, and train on your own annotations.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name in "demo segment score sample serve import_dataset train evaluate sweep rank export models".split():
    if find_spec(f"mucosa.cli.{name}"):
        app.command(name.removesuffix("_dataset"))(import_module(f"mucosa.cli.{name}").command)


@app.callback()
def _options() -> None:
    pass


def main() -> None:
    app(prog_name="mucosa")
