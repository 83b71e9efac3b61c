"""`mucosa serve`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console
from mucosa.core.errors import InputError, MucosaError

if TYPE_CHECKING:
    from mucosa.viewer.serve import Served

_SOURCE = "camera:0, an rtsp:// or other stream address, a video file, or a result's folder to review."

CapsuleModel = Annotated[str, typer.Option(help="The model for capsule studies.")]
Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help="0 is any free one.  [default: 8750, if it is free]")
]
Token = Annotated[str | None, typer.Option(help="A token of your own, in place of a random one.")]
Browser = Annotated[bool, typer.Option(help="Open the page, when run from a terminal.")]
Sources = Annotated[
    Path | None, typer.Option(help="The folder of a result's recordings, if they have moved.")
]


def command(
    source: Annotated[str | None, typer.Argument(help=_SOURCE)] = None,
    output: console.Output = Path("mucosa-viewer"),
    model: console.Model = "polyp",
    capsule_model: CapsuleModel = "capsule",
    host: Annotated[
        str, typer.Option(help="Where to listen. Beyond loopback, a token is needed.")
    ] = "127.0.0.1",
    port: Port = None,
    token: Token = None,
    max_upload_gb: Annotated[float, typer.Option(min=0, max=10**6, help="The limit for one review.")] = 50,
    browser: Browser = True,
    sources: Sources = None,
    device: console.Device = "auto",
    threads: console.Threads = None,
    as_json: console.Json = False,
) -> None:
    """Watch an examination live, and review recordings, in the browser."""
    from mucosa.viewer.serve import serve

    def announce(served: "Served") -> None:
        # The address is printed at the start: a script needs it while the server runs.
        saving = "saves the examination and stops" if served.source else "stops"
        text = f"Open {served.url}\nExaminations and uploads go to {served.output}\nCtrl-C {saving}."
        print(json.dumps(served.to_json()) if as_json else text, flush=True)

    def show_progress(task: str, done: float, total: float | None) -> None:
        if sys.stderr.isatty():
            print(f"{task}: {done / (total or 1):4.0%}", end="\r", file=sys.stderr)

    try:
        served = serve(
            source,
            output,
            model=model,
            capsule_model=capsule_model,
            host=host,
            port=port,
            token=token,
            max_upload_gb=max_upload_gb,
            device=device,
            threads=threads,
            sources=sources,
            browser=browser and not as_json and sys.stdout.isatty(),
            ready=announce,
            progress=show_progress,
        )
    except MucosaError as error:
        console.fail(error, as_json)
    except OSError as error:
        console.fail(InputError(error.filename or output, error.strerror or str(error)), as_json)
    if sys.stderr.isatty():
        print(file=sys.stderr)
    for line in [
        *(f"Saved {folder}" for folder in served.saved),
        *(f"Not saved: {p}" for p in served.skipped),
    ]:
        print(line, file=sys.stderr)
    raise typer.Exit(1 if served.skipped else 0)
