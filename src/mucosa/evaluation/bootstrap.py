"""How sure a figure is, by drawing whole patients again.

Every figure is a function of sums over samples, so one matrix product gives the sums of many draws.
"""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from mucosa.core.counting import Floats

Tally = dict[str, Floats]
"""Quantities that add up, each with one row for a sample, a group or a draw."""

DRAWS = 2000
FEW_GROUPS = 10
"""With fewer patients or videos than this, an interval is only a rough guide."""
_WEIGHTS_AT_ONCE = 2**19
_TAIL = 0.025


def totals(tally: Tally) -> Tally:
    return {name: rows.sum(axis=0) for name, rows in tally.items()}


def by_group(tally: Tally, groups: Sequence[Hashable]) -> Tally:
    """One row for each group, in the order of their first appearance."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    index = [numbers[group] for group in groups]
    grouped = {name: np.zeros((len(numbers), *rows.shape[1:])) for name, rows in tally.items()}
    for name, rows in tally.items():
        np.add.at(grouped[name], index, rows)
    return grouped


def resampled(tally: Tally, groups: Sequence[Hashable], *, draws: int = DRAWS, seed: int = 0) -> Tally:
    """The totals of many draws of groups, with replacement. The same groups and seed give the same draws."""
    random = np.random.default_rng(seed)

    def times_drawn(rows: int, count: int) -> Floats:
        picks = random.integers(count, size=(rows, count)) + count * np.arange(rows)[:, None]
        return np.bincount(picks.ravel(), minlength=rows * count).reshape(rows, count).astype(float)

    return _weighted_totals(by_group(tally, groups), times_drawn, draws)


def swapped(first: Tally, second: Tally, groups: Sequence[Hashable], *, seed: int = 0) -> tuple[Tally, Tally]:
    """The totals of two models when, in each draw, a coin decides for each group whether they swap places."""
    random = np.random.default_rng(seed)
    gaps = by_group({name: second[name] - first[name] for name in first}, groups)
    moved = _weighted_totals(gaps, lambda *shape: random.integers(2, size=shape).astype(float), DRAWS)
    return (
        {name: total + moved[name] for name, total in totals(first).items()},
        {name: total - moved[name] for name, total in totals(second).items()},
    )


def interval(draws: Floats, by_patient: Floats, *, is_rate: bool = False) -> tuple[float, float] | None:
    """The middle 95% of a figure's draws, or None unless at least two patients have the figure."""
    patients = int(np.isfinite(by_patient).sum())
    if patients < 2:
        return None
    low, high = np.quantile(draws[np.isfinite(draws)], [_TAIL, 1 - _TAIL]).tolist()
    if is_rate and (high == 0 or low == 1):
        # What never happened is in no draw, but is not impossible: use the exact binomial bound.
        bound = _TAIL ** (1 / patients)
        return (0.0, 1 - bound) if high == 0 else (bound, 1.0)
    return low, high


def _weighted_totals(grouped: Tally, weights: Callable[[int, int], Floats], draws: int) -> Tally:
    count = len(next(iter(grouped.values())))
    step = max(1, _WEIGHTS_AT_ONCE // count)
    sums = {name: np.empty((draws, *rows.shape[1:])) for name, rows in grouped.items()}
    for start in range(0, draws, step):
        batch = weights(min(step, draws - start), count)
        for name, rows in grouped.items():
            sums[name][start : start + step] = np.tensordot(batch, rows, axes=1)
    return sums
