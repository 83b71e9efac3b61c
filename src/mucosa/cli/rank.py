"""`mucosa rank`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console

if TYPE_CHECKING:
    from mucosa.selection.ranking import Ranking


def _column(help_text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COLUMN", help=f"{help_text} Repeat for several.")


def command(
    source: Annotated[Path, typer.Argument(metavar="TABLE|SWEEP", help="A sweep, or a CSV or Excel table.")],
    output: console.OptionalOutput = None,
    require: Annotated[
        list[str] | None, typer.Option(help='Exclude candidates that miss this, as in "fps>=25". Repeatable.')
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(
            help='Expert weights: "iou=2,fps=1", or a table of criterion,weight.  [default: the paper\'s]'
        ),
    ] = None,
    blend: Annotated[float, typer.Option(help="CRITIC's share of the final score, 0 to 1.")] = 0.5,
    correlation: Annotated[str, typer.Option(help="pearson or spearman.")] = "pearson",
    target_fps: Annotated[
        float | None,
        typer.Option(help="Speed past this earns nothing more; 0 for no limit.  [default: 30 for a sweep]"),
    ] = None,
    higher: Annotated[list[str] | None, _column("A criterion of your own where higher is better.")] = None,
    lower: Annotated[list[str] | None, _column("A criterion of your own where lower is better.")] = None,
    ignore: Annotated[list[str] | None, _column("A column to leave out.")] = None,
    as_json: console.Json = False,
) -> None:
    """Rank candidate models by CRITIC and expert weights, and say how sure the winner is."""
    from mucosa.selection.rank import rank

    console.run(
        lambda progress: rank(
            source,
            output,
            weights=weights,
            blend=blend,
            correlation=correlation,
            higher=higher or (),
            lower=lower or (),
            ignore=ignore or (),
            require=require or (),
            target_fps=target_fps,
            progress=progress,
        ),
        lambda ranking: _describe(ranking, output),
        as_json,
    )


def _describe(ranking: "Ranking", output: Path | None) -> None:
    from mucosa.selection.stability import VARIED

    beside = [key for key in ranking.weights if key in ranking.winner.test][:1]
    columns = ["candidate", "rank", "final", "critic", "expert", "pareto"]
    console.print_table(
        [*columns, *beside, *(f"test {key}" for key in beside)],
        (
            [
                entry.name,
                entry.rank,
                *(f"{score:.3f}" for score in (entry.final, entry.critic, entry.expert)),
                "yes" if entry.pareto else "",
                *(_figure(figures[key]) for figures in (entry.values, entry.test) for key in beside),
            ]
            for entry in ranking.entries
        ),
    )
    for name, reason in ranking.excluded.items():
        print(f"Excluded {name}: {reason}")
    print(f"\nFirst: {ranking.winner.name}")
    for kind, share in ranking.winner.wins.items():
        print(f"  wins {share:.0%} of trials when {VARIED[kind]}")
    for note in ranking.notes:
        print(note)
    if ranking.command:
        print(f"Use it: {ranking.command}")
    if output:
        print(f"Report: {output / 'report.html'}")


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
