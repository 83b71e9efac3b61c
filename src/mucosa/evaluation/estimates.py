"""Figures with their intervals, as plain JSON values."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from mucosa.core.counting import Floats
from mucosa.evaluation.bootstrap import Tally, by_group, interval, resampled, swapped, totals

Tree = dict[str, Any]
"""Figures, nested as in `metrics.json`."""
Key = tuple[str, ...]
"""Where a figure is in a tree, such as `("classes", "polyp", "dice")`."""
Figures = Callable[[Tally], Tree]

_COUNTS = {"samples", "images", "lesions", "found", "false_regions", "false_alarms", "videos", "polyps"}
_RATES = {
    "recall",
    "precision",
    "f1",
    "false_alarm_rate",
    "sensitivity",
    "frame_sensitivity",
    "frame_specificity",
}
_ROUNDING = 1e-12


def estimate(figures: Figures, tally: Tally, groups: Sequence[Hashable], seed: int = 0) -> Tree:
    """The figures and, under `intervals`, the same tree of 95% intervals over `groups`."""
    draws, each = figures(resampled(tally, groups, seed=seed)), figures(by_group(tally, groups))
    intervals = _of_estimates(lambda name, *both: interval(*both, is_rate=name in _RATES), draws, each)
    return {**plain(figures(totals(tally))), "intervals": intervals}


def estimate_difference(
    figures: Figures, first: Tally, second: Tally, groups: Sequence[Hashable], seed: int = 0
) -> Tree:
    """`first` minus `second` on the same samples, with paired intervals and two-sided permutation tests."""

    def difference(ours: Tally, theirs: Tally) -> Tree:
        return _of_estimates(lambda _, a, b: a - b, figures(ours), figures(theirs))

    def paired_interval(_: str, observed: Floats, draws: Floats, *each: Floats) -> tuple[float, float] | None:
        return interval(draws, np.fmax(*each)) if np.isfinite(observed) else None

    def p_value(_: str, observed: Floats, by_chance: Floats, interval: object) -> float | None:
        defined = by_chance[np.isfinite(by_chance)]
        as_large = int(np.sum(np.abs(defined) >= abs(observed) - _ROUNDING))
        return (as_large + 1) / (len(defined) + 1) if interval else None

    observed = difference(totals(first), totals(second))
    draws = difference(resampled(first, groups, seed=seed), resampled(second, groups, seed=seed))
    each = [figures(by_group(tally, groups)) for tally in (first, second)]
    intervals = _of_estimates(paired_interval, observed, draws, *each)
    p_values = _of_estimates(
        p_value, observed, difference(*swapped(first, second, groups, seed=seed)), intervals
    )
    return {"difference": plain(observed), "intervals": intervals, "p_values": p_values}


def plain(figure: Any, name: str = "") -> Any:
    """A figure, or a tree of them, as JSON holds it: a whole number for a count, and None for NaN."""
    if isinstance(figure, dict):
        return {name: plain(branch, name) for name, branch in figure.items()}
    return None if np.isnan(figure) else round(float(figure)) if name in _COUNTS else float(figure)


def look_up(tree: Mapping[str, Any], key: Key) -> Any:
    return reduce(getitem, key, tree)


def by_name(figures: dict[str, Floats], names: Sequence[str], first: int = 0) -> Tree:
    """Figures whose last axis runs over `names`, as a branch for each name."""
    return {
        names[index]: {name: values[..., index] for name, values in figures.items()}
        for index in range(first, len(names))
    }


def _of_estimates(function: Callable[..., Any], *trees: Tree) -> Tree:
    """`function(name, *figures)` for the figures that lie at one place in the trees. Counts are left out."""
    result = {}
    for name, figure in trees[0].items():
        branches = [tree[name] for tree in trees]
        if isinstance(figure, dict):
            result[name] = _of_estimates(function, *branches)
        elif name not in _COUNTS:
            result[name] = function(name, *branches)
    return result
