"""A dot for every study in each group, and the Bland-Altman plot."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mucosa.cohorts.statistics.agreement import Agreement
from mucosa.cohorts.statistics.groups import Comparison, Group
from mucosa.core.page import ACCENT, MUTED, figure_uri, new_figure

_GOLDEN = (5**0.5 - 1) / 2
_MINUTES_FROM_S = 180


@dataclass(frozen=True)
class Strips:
    """Positions for SVG, in which the browser sets a group's name in any script, and names each dot."""

    comparison: Comparison

    def x(self, value: float) -> str:
        return f"{min(1, max(0, value / self.ticks[-1][0])):.1%}"

    def dots(self, group: Group) -> Iterator[tuple[str, float, str]]:
        """Each study's name, value and height. Neighbours in value lie apart in height."""
        ranked = sorted(zip(group.sample.values, group.studies, strict=True))
        for rank, (value, name) in enumerate(ranked):
            yield name, value, f"{0.12 + 0.5 * ((0.5 + rank * _GOLDEN) % 1):.0%}"

    @cached_property
    def ticks(self) -> list[tuple[float, str]]:
        from matplotlib.ticker import MaxNLocator

        unit = self.comparison.measure.unit
        if unit in ("rate", "share"):
            return [(n / 5, f"{n / 5:.0%}" if unit == "rate" else f"{n / 5:g}") for n in range(6)]
        top = max(1, *(max(group.sample.values) for group in self.comparison.groups))
        step, suffix = (1, "") if unit == "count" else _time_unit(top)
        values = MaxNLocator(5, steps=[1, 2, 5, 10], integer=True).tick_values(0, top / step)
        return [(value * step, f"{value:g} {suffix}".strip()) for value in values]


def bland_altman(agreement: Agreement) -> str:
    """As the `src` of an image."""
    pairs, measure = np.array(agreement.pairs, float), agreement.measure
    step, suffix = _time_unit(pairs.max()) if measure.unit == "time" else (1, "")
    unit = suffix and f" ({suffix})"
    figure = new_figure(6.4, 3.6)
    axes = figure.subplots()
    axes.axhline(0, color=MUTED, linewidth=0.5)
    axes.scatter(pairs.mean(axis=1) / step, pairs @ [1, -1] / step, 18, ACCENT, alpha=0.6, linewidths=0)
    lines = {
        "Upper limit": agreement.upper_limit,
        "Bias": agreement.bias,
        "Lower limit": agreement.lower_limit,
    }
    for name, estimate in lines.items():
        height = estimate.value / step
        axes.axhline(height, color="black", linewidth=1, linestyle="-" if name == "Bias" else "--")
        if agreement.sd or name == "Bias":
            label = f"  {name} {measure.text(estimate.value, is_difference=True)}"
            axes.text(1, height, label, transform=axes.get_yaxis_transform(), va="center", fontsize=9)
    axes.set(xlabel=f"Mean of mucosa and the reader{unit}", ylabel=f"mucosa minus the reader{unit}")
    return figure_uri(figure)


def _time_unit(longest_s: float) -> tuple[int, str]:
    return (60, "min") if longest_s > _MINUTES_FROM_S else (1, "s")
