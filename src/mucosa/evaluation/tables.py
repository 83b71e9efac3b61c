"""An evaluation's figures as tables of text, for the report and for the terminal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mucosa.evaluation.confusion import SCORES
from mucosa.evaluation.estimates import Key, look_up


@dataclass(frozen=True)
class Cell:
    value: float | None
    interval: tuple[float, float] | None = None

    @property
    def text(self) -> str:
        if self.value is None:
            return "n/a"
        return f"{self.value:,}" if isinstance(self.value, int) else f"{self.value:z.3f}"

    @property
    def range(self) -> str:
        return "{:z.3f} to {:z.3f}".format(*self.interval) if self.interval else ""

    def __str__(self) -> str:
        return f"{self.text} ({self.range})" if self.interval else self.text


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]


def cell(metrics: Mapping[str, Any], key: Key) -> Cell:
    """A figure, with its interval if it has one."""
    try:
        interval = look_up(metrics, ("intervals", *key))
    except KeyError:
        interval = None
    return Cell(look_up(metrics, key), interval)


def branch_table(metrics: Mapping[str, Any], key: Key, title: str, columns: Mapping[str, str]) -> Table:
    """A row for each branch under `key`, with the figures that `columns` names and heads."""
    names = look_up(metrics, key)
    rows = [(name, [cell(metrics, (*key, name, column)) for column in columns]) for name in names]
    return Table([title, *columns.values()], rows)


def class_table(metrics: Mapping[str, Any]) -> Table:
    columns = {"images": "Images", **SCORES, "patient_mean_dice": "Dice, mean of patients"}
    return branch_table(metrics, ("classes",), "Class", columns)


def subgroup_table(title: str, parts: Mapping[str, Any], figures: Mapping[Key, str]) -> Table:
    rows = [(name, [cell(part, key) for key in (("samples",), *figures)]) for name, part in parts.items()]
    return Table([title, "Samples", *figures.values()], rows)


def comparison_table(metrics: Mapping[str, Any], headline: Mapping[Key, str]) -> Table:
    against = metrics["against"]
    figures = {key: title for key, title in headline.items() if "true" not in key[-1]}
    if "vs" in metrics:
        figures["vs", "frame_error"] = "Clean share, error a frame"
    if len(metrics["labels"]) > 2:
        figures |= {("classes", name, "dice"): f"Dice of {name}" for name in metrics["classes"]}
    rows = []
    for key, title in figures.items():
        difference = Cell(look_up(against["difference"], key), look_up(against["intervals"], key))
        p_value = look_up(against["p_values"], key)
        shown = Cell(p_value and max(p_value, 0.001))
        rows.append((title, [cell(metrics, key), cell(against["metrics"], key), difference, shown]))
    return Table(["Figure", metrics["model"], against["model"], "Difference", "p"], rows)
