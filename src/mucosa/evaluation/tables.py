"""An evaluation's figures as tables of text, for the report and for the terminal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mucosa.evaluation.confusion import SCORES
from mucosa.evaluation.estimates import Key, look_up
from mucosa.evaluation.lesions.paper_measures import TITLES as PAPER_MEASURES


@dataclass(frozen=True)
class Cell:
    value: float | str | None
    interval: tuple[float, float] | None = None

    @property
    def text(self) -> str:
        if self.value is None:
            return "n/a"
        if isinstance(self.value, str):
            return self.value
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


def trained_table(metrics: Mapping[str, Any], headline: Mapping[Key, str]) -> Table:
    scored = "New pictures" if metrics["trained_on"]["left_out"] else "All pictures"
    return subgroup_table("", {scored: metrics, "Trained on": metrics["trained_on"]["metrics"]}, headline)


def operating_table(metrics: Mapping[str, Any]) -> Table:
    """Each model's minimum confidence for a false-alarm rate, with its figures on validation frames."""
    columns = [
        "Rate asked",
        "Model",
        "Minimum confidence",
        "Lesion-free frames",
        "Share marked",
        "Lesion recall",
    ]
    rows = []
    for model in filter(None, [metrics, metrics.get("against")]):
        for point in [model["chosen"]] if model["chosen"] else model["operating_points"]:
            named = [Cell(model["model"]), Cell(f"{point['min_confidence']:g}")]
            figures = [cell(point, (name,)) for name in ("images", "false_alarm_rate", "recall")]
            rows.append((f"{100 * point['at_most']:g}%", named + figures))
    return Table(columns, rows)


def _lesion_confusion_table(confusion: Mapping[str, Any]) -> Table:
    """True classes in rows. The first column and row are moved to the end, as missed and as false."""
    (_, *false), *true = confusion["counts"]
    rows = [
        (name, [*map(Cell, found), Cell(missed)])
        for name, (missed, *found) in zip(confusion["true"][1:], true, strict=True)
    ]
    rows.append(("No lesion", [*map(Cell, false), Cell("")]))
    return Table(
        ["True class", *(f"Marked as {name}" for name in confusion["predicted"][1:]), "Missed"], rows
    )


def lesion_confusion_tables(metrics: Mapping[str, Any]) -> dict[str, Table]:
    """By model, where it or the dataset has several classes of lesion."""
    return {
        model["model"]: _lesion_confusion_table(confusion)
        for model in (metrics, metrics.get("against", {}))
        if (confusion := model.get("lesion_confusion"))
        and len(confusion["true"] + confusion["predicted"]) > 4
    }


def comparison_table(metrics: Mapping[str, Any], headline: Mapping[Key, str]) -> Table:
    against = metrics["against"]
    figures = {key: title for key, title in headline.items() if "true" not in key[-1]}
    if "vs" in metrics:
        figures["vs", "frame_error"] = "Clean share, error a frame"
    if len(metrics["labels"]) > 2:
        figures |= {("classes", name, "dice"): f"Dice of {name}" for name in metrics["classes"]}
    if "paper" in metrics:
        figures |= {("paper", name): f"{title}, as in papers" for name, title in PAPER_MEASURES.items()}
    rows = []
    for key, title in figures.items():
        difference = Cell(look_up(against["difference"], key), look_up(against["intervals"], key))
        p_value = look_up(against["p_values"], key)
        shown = Cell(p_value and max(p_value, 0.001))
        rows.append((title, [cell(metrics, key), cell(against["metrics"], key), difference, shown]))
    return Table(["Figure", metrics["model"], against["model"], "Difference", "p"], rows)
