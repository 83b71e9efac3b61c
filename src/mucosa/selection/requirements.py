"""Hard requirements, such as `fps>=25`: a candidate that misses one is not ranked."""

import operator
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mucosa.core.errors import MucosaError
from mucosa.core.tables.numbers import parse_number
from mucosa.selection.criteria import Floats, criterion_key

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"([^<>=]+)(>=|<=|>|<)([^<>=]+)")


@dataclass(frozen=True)
class Requirement:
    criterion: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        match = _FORM.fullmatch(text.replace("≥", ">=").replace("≤", "<="))
        if not match:
            raise MucosaError(f'Cannot read the requirement {text!r}. Write it, in quotes, like "fps>=25".')
        try:
            return cls(
                criterion_key(match[1]), match[2], parse_number(match[3], "." if "." in text else None)
            )
        except ValueError as error:
            raise MucosaError(f"The bound in {text!r} is {match[3].strip()!r}, {error}.") from None

    def met_by(self, values: Floats) -> NDArray[np.bool_]:
        return _COMPARISONS[self.comparison](values, self.bound)

    def __str__(self) -> str:
        return f"{self.criterion} {self.comparison} {self.bound:g}"
