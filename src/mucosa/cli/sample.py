"""`mucosa sample`."""

from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console
from mucosa.cli.score import BoundsTable, Each, End, Start, Studies

if TYPE_CHECKING:
    from mucosa.capsule.sample import Sampled


def command(
    studies: Studies,
    output: console.Output,
    per_stage: Annotated[int, typer.Option(min=1, help="Frames to pick for each of the ten stages.")] = 10,
    scan: Annotated[int, typer.Option(min=1, help="Frames to look at in each study, evenly spread.")] = 2000,
    model: console.Model = "capsule",
    start: Start = None,
    end: End = None,
    bounds: BoundsTable = None,
    each: Each = False,
    seed: Annotated[int, typer.Option(min=0, help="Another seed picks other frames.")] = 0,
    device: console.Device = "auto",
    threads: console.Threads = None,
    as_json: console.Json = False,
) -> None:
    """Pick capsule frames to annotate, evenly over the ten stages.

    Each comes with a LabelMe file of the model's masks. Correct them, then run `mucosa import` on the folder.
    """
    from mucosa.capsule.sample import sample

    console.run(
        lambda progress: sample(
            studies,
            output,
            per_stage=per_stage,
            scan=scan,
            model=model,
            start=start,
            end=end,
            bounds=bounds,
            each=each,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
        ),
        _describe,
        as_json,
    )


def _describe(result: "Sampled") -> None:
    console.print_table(("stage", *map(str, range(1, len(result.stages) + 1))), [("frames", *result.stages)])
    if min(result.stages) < result.per_stage:
        print(
            f"Some stages have fewer than {result.per_stage} distinct frames; add studies, or raise --scan."
        )
    print(f"Wrote {len(result.samples):,} frames to {result.output}.")
    print("Correct them in LabelMe, then make a dataset of that folder with `mucosa import`.")
