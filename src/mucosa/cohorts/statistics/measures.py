"""The figures of a study that can be compared, and how each is written."""

from typing import Literal, NamedTuple

from mucosa.cohorts.statistics.intervals import Estimate
from mucosa.core.times import clock


class Measure(NamedTuple):
    column: str
    title: str
    unit: Literal["share", "time", "count", "rate"]
    """A rate's value is 1 or 0 in each study."""
    undecided: str | None = None
    """For a rate: the column that is true where further review could turn a 0 into a 1."""
    is_reported: bool = True
    """Otherwise only the tables have it."""

    def text(self, value: float, is_difference: bool = False) -> str:
        size = abs(value)
        if self.unit == "time":
            digits = clock(size, tenths=size < 10)
        elif self.unit == "rate":
            digits = f"{100 * size:.1f}" + ("" if is_difference else "%")
        else:
            digits = f"{size:.{3 if self.unit == 'share' else 2}f}"
        is_zero = not digits.strip("0:.%")
        return ("" if is_zero else "-" if value < 0 else "+" if is_difference else "") + digits

    def interval(self, estimate: Estimate, is_difference: bool = False) -> str:
        if estimate.low is None or estimate.high is None:
            return "too few patients"
        return f"{self.text(estimate.low, is_difference)} to {self.text(estimate.high, is_difference)}"
