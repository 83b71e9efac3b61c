"""`mucosa demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console

if TYPE_CHECKING:
    from mucosa.phantoms.demo import Demo


def command(
    output: console.Output = Path("mucosa-demo"),
    seed: Annotated[int, typer.Option(min=0, help="Another number gives other phantoms.")] = 0,
    as_json: console.Json = False,
) -> None:
    """Try both jobs on generated phantoms. Needs no data."""
    from mucosa.phantoms.demo import demo

    console.run(lambda progress: demo(output, seed=seed, progress=progress), describe, as_json)


def describe(result: "Demo") -> None:
    found = [(finding.start_s, finding.end_s) for finding in result.polyps.findings]
    print("Synthetic colonoscopy")
    print(f"  Polyp in clear view  {_spans(result.polyp_truth.clear)}")
    print(f"  Findings             {_spans(found)}")
    print("Synthetic capsule study")
    print(f"  True clean share     {result.true_score:.2f}")
    print(f"  Visualization scale  {result.study.score:.2f} ({result.study.band})")
    print("\nOpen:", result.overlay, *result.reports, sep="\n  ")
    print("\nThen try your own files:")
    print("  mucosa segment clip.mp4 -o results")
    print("  mucosa score capsule-frames -o study")


def _spans(spans: list[tuple[float, float]]) -> str:
    return ", ".join(f"{start:.1f} to {end:.1f} s" for start, end in spans) or "none"
