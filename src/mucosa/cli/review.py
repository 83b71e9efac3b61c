"""`mucosa review`."""

from pathlib import Path
from typing import Annotated

import typer

from mucosa.cli import console, serve
from mucosa.core.errors import InputError


def command(
    result: Annotated[Path, typer.Argument(help="The output folder of `segment` or `score`.")],
    sources: serve.Sources = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where uploads go.")] = Path("mucosa-viewer"),
    capsule_model: serve.CapsuleModel = "capsule",
    port: serve.Port = None,
    token: serve.Token = None,
    browser: serve.Browser = True,
    as_json: console.Json = False,
) -> None:
    """Accept, reject and mend a result's findings in the browser. Its tables and reports follow."""
    if not result.is_dir():
        console.fail(
            InputError(result, "not an output folder of `mucosa segment` or `mucosa score`"), as_json
        )
    serve.command(
        str(result),
        output,
        capsule_model=capsule_model,
        port=port,
        token=token,
        browser=browser,
        sources=sources,
        as_json=as_json,
    )
