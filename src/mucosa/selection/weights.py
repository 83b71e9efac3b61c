"""A user's expert weights, typed on the command line or kept in a table."""

import re
from collections.abc import Mapping
from pathlib import Path

from mucosa.core.errors import MucosaError
from mucosa.core.files import PathLike
from mucosa.core.tables.numbers import parse_number
from mucosa.core.tables.table import read_table
from mucosa.selection.criteria import criterion_key

# A comma parts two weights only if a name follows it, so `iou=0,7,fps=0,3` is two.
_BETWEEN_WEIGHTS = re.compile(r";|,(?=[^,;=]*=)")


def read_weights(given: Mapping[str, float] | PathLike | None) -> dict[str, float] | None:
    """Weights by criterion, from a mapping, from `iou=2,fps=1`, or from a table of `criterion,weight`."""
    if given is None:
        return None
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, str) and "=" in given and not Path(given[:255]).is_file():
        pairs = [_typed(part) for part in _BETWEEN_WEIGHTS.split(given) if part.strip()]
    else:
        table = read_table(Path(given), ["criterion", "weight"])
        pairs = [(row.cells["criterion"], table.number(row, "weight")) for row in table.rows]
    weights: dict[str, float] = {}
    for name, weight in pairs:
        if criterion_key(name) in weights:
            raise MucosaError(f"Two weights are given for {criterion_key(name)}.")
        weights[criterion_key(name)] = weight
    return weights


def _typed(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    try:
        return name, parse_number(number, "." if "." in number else None)
    except ValueError as error:
        raise MucosaError(f"The weight of {name.strip()} is {number.strip()!r}, {error}.") from None
