"""What every command shares: `--json`, progress on stderr, plain errors and the exit status."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any, NoReturn, Protocol, TypeVar

import typer

from mucosa.core.errors import InputError, InputErrors, MucosaError
from mucosa.core.progress import Progress

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout, and nothing else.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
OptionalOutput = Annotated[Path | None, typer.Option("--output", "-o", help="The folder to write.")]
Model = Annotated[str, typer.Option(help="A bundled model's name, a run or a model folder.")]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]
Add = Annotated[
    bool, typer.Option("--add", help="Keep the folder's results of inputs that are not given now.")
]
Replace = Annotated[
    bool, typer.Option("--replace", help="Drop those results, and any decisions or edited table in the way.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers share the work.")
]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads for the model.  [default: all cores]")]


class Outcome(Protocol):
    """A job's result. If it has `skipped` inputs, each is named and the exit status is 1."""

    def to_json(self) -> dict[str, Any]: ...


Result = TypeVar("Result", bound=Outcome)


def run(job: Callable[[Progress], Result], describe: Callable[[Result], None], as_json: bool) -> None:
    """Run a job under a progress bar, then print its result as JSON or through `describe`."""
    try:
        with redirect_stdout(sys.stderr), _progress_bar() as progress:
            result = job(progress)
    except (MucosaError, OSError, MemoryError) as error:
        fail(error, as_json)
    if as_json:
        print(json.dumps(result.to_json(), allow_nan=False))
    else:
        describe(result)
    skipped = getattr(result, "skipped", [])
    for problem in skipped:
        print(f"Skipped {problem}", file=sys.stderr)
    if skipped:
        raise typer.Exit(1)


def _explained(error: MucosaError | OSError | MemoryError) -> MucosaError:
    from mucosa.core.output import is_disk_full

    if isinstance(error, MucosaError):
        return error
    if isinstance(error, MemoryError):
        return MucosaError("Not enough memory. Close other programs, or give smaller or fewer inputs.")
    reason = error.strerror or str(error)
    if is_disk_full(error):
        reason += "; free some space and run the same command again"
    return InputError(error.filename, reason) if error.filename else MucosaError(reason)


def fail(error: MucosaError | OSError | MemoryError, as_json: bool) -> NoReturn:
    error = _explained(error)
    print(f"Error: {error}", file=sys.stderr)
    if as_json:
        single = [error] if isinstance(error, InputError) else []
        problems = error.problems if isinstance(error, InputErrors) else single
        print(json.dumps({"error": str(error), "skipped": [problem.to_json() for problem in problems]}))
    raise typer.Exit(2)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, the first to the left. Users' text is never read as markup."""
    lines = [list(columns), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=4,
        speed_estimate_period=120,
    )
    bar = display.add_task("", visible=False)
    with display:
        yield lambda task, done, total: display.update(
            bar, description=task, completed=done, total=total, visible=True
        )
