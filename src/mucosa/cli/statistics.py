"""What `segment` and `score` share: the options for the user's table, and printing its statistics."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mucosa.cli import console

if TYPE_CHECKING:
    from mucosa.cohorts.statistics.summary import Statistics


def _column(text: str) -> object:
    return typer.Option(metavar="COLUMN", help=text)


Table = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own table, whose columns join the result's.")
]
By = Annotated[str | None, _column("Compare the groups in this column of your table, or by 'folder'.")]
Reader = Annotated[str | None, _column("Measure agreement with a reader's figures in this column.")]
Against = Annotated[str | None, _column("The result's column for what the reader measured.")]


def describe_statistics(statistics: "Statistics") -> None:
    for comparison in statistics.reported:
        measure = comparison.measure
        rows = [
            (group.name, len(group.studies), measure.text(group.mean.value), measure.interval(group.mean))
            for group in comparison.groups
        ] + [
            (f"{group} minus {minus}", "", measure.text(gap.value, True), measure.interval(gap, True))
            for group, minus, gap in comparison.reported_differences
        ]
        print()
        console.print_table((measure.title, "n", "rate" if measure.unit == "rate" else "mean", "95%"), rows)
    if found := statistics.agreement:
        estimates = (found.bias, found.lower_limit, found.upper_limit)
        bias, lower, upper = (found.measure.text(estimate.value, True) for estimate in estimates)
        print(f"\nAgreement with {found.reader}: bias {bias}, limits {lower} to {upper}")
    for note in statistics.notes:
        print(note, file=sys.stderr)
