"""Each command from a cold start, and its function when warm, on a small and a ten times larger input."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from command_inputs import Inputs
from common import MUCOSA, machine, measure, parser, print_table

import mucosa

COLUMNS = ("Command", "Input", "Command, s", "Function, s", "Cores busy", "Peak memory, MB", "Bounded by")
ENOUGH_SECONDS, MOST_ROUNDS = 1.0, 5
"""What is quick runs several times, and its median counts."""
_COMMAND_WORDS = {"import_dataset": "import", "candidates": "candidate"}


@dataclass(frozen=True)
class Call:
    """One job, which can be run either way."""

    function: str
    source: object = None
    options: dict[str, object] = field(default_factory=dict)
    writes: bool = True

    def cold(self, output: Path) -> tuple[float, float]:
        """Seconds, and peak memory in MB."""
        words = [_COMMAND_WORDS.get(self.function, self.function), *([self.source] if self.source else [])]
        for name, value in self._options(output).items():
            words += [f"--{_COMMAND_WORDS.get(name, name)}", value]
        return measure([*MUCOSA, *words])

    def warm(self, output: Path) -> tuple[float, float]:
        """Seconds, and how many cores were busy."""
        function = getattr(mucosa, self.function)
        wall, cpu = time.perf_counter(), time.process_time()
        function(*([self.source] if self.source else []), **self._options(output))
        seconds = time.perf_counter() - wall
        return seconds, (time.process_time() - cpu) / seconds

    def _options(self, output: Path) -> dict[str, object]:
        return self.options | ({"output": output} if self.writes else {})


@dataclass(frozen=True)
class Row:
    title: str
    call: Callable[[Inputs, int], Call]
    limit: str
    """Where a profile of the larger input spends most of its time."""
    small: tuple[int, str] = (0, "")
    """The smaller input's size and its unit; 0 where there is nothing to enlarge."""


ROWS = {
    "help": Row("`--help`", lambda *_: Call("--help", writes=False), "starting Python, importing Typer"),
    "models": Row("`models`", lambda *_: Call("models", writes=False), "importing pydantic and Rich"),
    "demo": Row("`demo`", lambda *_: Call("demo"), "drawing the phantoms, then the network"),
    "image": Row(
        "`segment`, one image",
        lambda inputs, size: Call("segment", inputs.image(size)),
        "importing libraries, loading the model",
        (200, "thousand pixels"),
    ),
    "stills": Row(
        "`segment`, stills",
        lambda inputs, size: Call("segment", inputs.stills(size)),
        "the transformer",
        (50, "pictures"),
    ),
    "video": Row(
        "`segment`, 1080p video",
        lambda inputs, size: Call("segment", inputs.video(size)),
        "the network and encoding the overlay",
        (30, "frames"),
    ),
    "score": Row(
        "`score`, 576 px",
        lambda inputs, size: Call("score", inputs.study(size)),
        "the network, then JPEG decoding",
        (100, "frames"),
    ),
    "sample": Row(
        "`sample`, 224 px",
        lambda inputs, size: Call("sample", inputs.varied_study(size)),
        "the network; writing 100 frames with outlines",
        (100, "frames"),
    ),
    "share": Row(
        "`share`, stills",
        lambda inputs, size: Call("share", inputs.result(size)),
        "JPEG and PNG coding",
        (20, "pictures"),
    ),
    "import": Row(
        "`import`",
        lambda inputs, size: Call("import_dataset", inputs.annotated(size)),
        "decoding pictures and masks, writing masks",
        (50, "pictures"),
    ),
    "evaluate": Row(
        "`evaluate --model polyp`",
        lambda inputs, size: Call("evaluate", inputs.dataset(size), {"model": "polyp", "split": "all"}),
        "the network",
        (50, "pictures"),
    ),
    "predictions": Row(
        "`evaluate --predictions`",
        lambda inputs, size: Call(
            "evaluate", inputs.dataset(size), {"predictions": inputs.predictions(size), "split": "all"}
        ),
        "decoding masks, matching lesions",
        (50, "pictures"),
    ),
    "rank": Row(
        "`rank`",
        lambda inputs, size: Call("rank", inputs.table(size)),
        "importing libraries, then the stability trials",
        (100, "candidates"),
    ),
    "export": Row("`export polyp`", lambda *_: Call("export", "polyp"), "importing libraries"),
    "train": Row(
        "`train --init polyp`",
        lambda inputs, size: Call("train", inputs.dataset(size), {"init": "polyp", "samples": size}),
        "importing torch, then its convolutions",
        (32, "pictures and examples"),
    ),
    "sweep": Row(
        "`sweep -c light`, 128 px",
        lambda inputs, size: Call(
            "sweep",
            inputs.dataset(size),
            {"candidates": "light", "recipe": inputs.sweep_recipe(), "samples": size},
        ),
        "importing torch, then its convolutions",
        (32, "pictures and examples"),
    ),
}


def once(run: Callable[[Path], tuple[float, float]]) -> tuple[float, float]:
    """Into a new folder, or a command would resume and have nothing to do."""
    with TemporaryDirectory() as folder:
        return run(Path(folder) / "output")


def typical(run: Callable[[Path], tuple[float, float]]) -> tuple[float, ...]:
    rounds = [once(run)]
    while len(rounds) < MOST_ROUNDS and sum(seconds for seconds, _ in rounds) < ENOUGH_SECONDS:
        rounds.append(once(run))
    return tuple(map(median, zip(*rounds, strict=True)))


def lines(row: Row, inputs: Inputs, small_only: bool) -> Iterator[tuple[str, ...]]:
    small, unit = row.small
    sizes = [small] if small_only or not small else [small, 10 * small]
    for size in sizes:
        call, function = row.call(inputs, size), ("", "")
        seconds, megabytes = typical(call.cold)
        if call.function in mucosa.__all__:
            if size == small:
                once(call.warm)  # Loads the libraries.
            warm_seconds, cores = typical(call.warm)
            function = (f"{warm_seconds:.3f}", f"{cores:.1f}")
        amount, limit = f"{size:,} {unit}" if size else "", row.limit if size == sizes[-1] else ""
        yield row.title, amount, f"{seconds:.2f}", *function, f"{megabytes:.0f}", limit


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=list(ROWS), default=list(ROWS), help="which rows")
    arguments.add_argument("--small", action="store_true", help="leave out the larger inputs")
    options = arguments.parse_args()
    print(machine(), end="\n\n")
    with TemporaryDirectory() as scratch:
        inputs = Inputs(options.data, Path(scratch))
        rows = (ROWS[name] for name in dict.fromkeys(options.only))
        print_table(COLUMNS, (line for row in rows for line in lines(row, inputs, options.small)))


if __name__ == "__main__":
    main()
