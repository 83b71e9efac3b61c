"""The figures of a study that can be compared, and how each is written."""

from typing import Literal, NamedTuple

from mucosa.core.times import clock


class Measure(NamedTuple):
    column: str
    title: str
    unit: Literal["share", "time", "count", "rate"]
    """A rate's value is 1 or 0 in each study."""
    undecided: str | None = None
    """For a rate: the column that is true where further review could turn a 0 into a 1."""
    is_compared: bool = True
    """Otherwise it serves only for agreement with a reader."""

    def text(self, value: float | None, is_difference: bool = False) -> str:
        if value is None:
            return "n/a"
        size = abs(value)
        if self.unit == "time":
            digits = clock(size, tenths=size < 10)
        elif self.unit == "rate":
            digits = f"{100 * size:.1f}" + ("" if is_difference else "%")
        else:
            digits = f"{size:.{3 if self.unit == 'share' else 2}f}"
        is_zero = not digits.strip("0:.%")
        return ("" if is_zero else "-" if value < 0 else "+" if is_difference else "") + digits
