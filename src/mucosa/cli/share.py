"""`mucosa share`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console

if TYPE_CHECKING:
    from mucosa.sharing.share import Shared


def command(
    result: Annotated[
        Path, typer.Argument(help="The output of `segment` or `score`, a saved examination, or an upload.")
    ],
    output: console.Output,
    key: Annotated[
        Path | None,
        typer.Option(help="The CSV file of pseudonyms. It is added to.  [default: RESULT/private/key.csv]"),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Share this column of your table as it is. May be repeated."),
    ] = None,
    as_json: console.Json = False,
) -> None:
    """Copy a result for a co-author, with pseudonyms and no dates.

    Each finding gets a short clip. The key to the pseudonyms stays outside the copy.
    """
    from mucosa.sharing.share import share

    console.run(
        lambda progress: share(result, output, key=key, keep=keep or (), progress=progress),
        _describe,
        as_json,
    )


def _describe(shared: "Shared") -> None:
    if shared.columns:
        rows = ((each.heading, each.cells, each.shared_as or "") for each in shared.columns)
        console.print_table(("Your column", "Its cells", "Heading in the copy"), rows)
    if any(each.cells != "kept" or each.shared_as != each.heading for each in shared.columns):
        print("If a column holds no name, id or date, --keep COLUMN shares it as it is.")
    for what, count in shared.left_out.items():
        print(f"Left out {what}: {count:,}.")
    counts = ", ".join(f"{what}: {count:,}" for what, count in shared.written.items())
    print(f"Wrote {shared.output} ({counts}). Look through it before you send it.")
    print(f"The key is {shared.key}. Keep it, and do not send it.")
