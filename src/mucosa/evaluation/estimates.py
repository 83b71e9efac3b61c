"""Figures with their intervals, as plain JSON values."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from mucosa.core.counting import Floats
from mucosa.evaluation.bootstrap import Tally, by_group, interval, resampled, swapped, totals

Key = tuple[str, ...]
"""Where a figure is in `metrics.json`, such as `("classes", "polyp", "dice")`."""
Figures = Callable[[Tally], dict[Key, Floats]]

_COUNTS = {"samples", "images", "lesions", "found", "false_regions", "false_alarms", "videos", "polyps"}
_RATES = {"recall", "precision", "f1", "false_alarm_rate", "sensitivity"}
_ROUNDING = 1e-12


def estimate(figures: Figures, tally: Tally, groups: Sequence[Hashable], seed: int = 0) -> dict[str, Any]:
    """The figures as a tree and, under `intervals`, the same tree of 95% intervals over `groups`."""
    draws, each = figures(resampled(tally, groups, seed=seed)), figures(by_group(tally, groups))
    intervals = {
        key: interval(draws[key], each[key], is_rate=key[-1] in _RATES)
        for key in draws
        if key[-1] not in _COUNTS
    }
    return {**as_tree(figures(totals(tally))), "intervals": _nested(intervals)}


def estimate_difference(
    figures: Figures, first: Tally, second: Tally, groups: Sequence[Hashable], seed: int = 0
) -> dict[str, Any]:
    """`first` minus `second` on the same samples, with paired intervals and two-sided permutation tests."""

    def difference(ours: Tally, theirs: Tally) -> dict[Key, Floats]:
        rivals = figures(theirs)
        return {key: value - rivals[key] for key, value in figures(ours).items() if key[-1] not in _COUNTS}

    observed = difference(totals(first), totals(second))
    draws = difference(resampled(first, groups, seed=seed), resampled(second, groups, seed=seed))
    by_chance = difference(*swapped(first, second, groups, seed=seed))
    each, other = figures(by_group(first, groups)), figures(by_group(second, groups))
    intervals = {
        key: interval(draws[key], np.fmax(each[key], other[key])) if np.isfinite(value) else None
        for key, value in observed.items()
    }
    p_values = {key: _p_value(observed[key], by_chance[key]) if intervals[key] else None for key in observed}
    return {"difference": as_tree(observed), "intervals": _nested(intervals), "p_values": _nested(p_values)}


def as_tree(values: Mapping[Key, Any]) -> dict[str, Any]:
    return _nested({key: plain(key, value) for key, value in values.items()})


def plain(key: Key, value: Any) -> float | None:
    """A figure as JSON holds it: a whole number for a count, and None for NaN."""
    number = float(value)
    return None if math.isnan(number) else round(number) if key[-1] in _COUNTS else number


def look_up(tree: Mapping[str, Any], key: Key) -> Any:
    return tree[key[0]] if len(key) == 1 else look_up(tree[key[0]], key[1:])


def _p_value(observed: Floats, by_chance: Floats) -> float:
    defined = by_chance[np.isfinite(by_chance)]
    return float((np.sum(np.abs(defined) >= abs(observed) - _ROUNDING) + 1) / (len(defined) + 1))


def _nested(values: Mapping[Key, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for (*parents, name), value in values.items():
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = value
    return tree
