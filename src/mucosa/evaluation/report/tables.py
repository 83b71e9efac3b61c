"""An evaluation's figures as tables of text, for the report and for the terminal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mucosa.core.labels import LabelSet
from mucosa.evaluation.estimates import Key, look_up
from mucosa.evaluation.figures import SCORES, main_figures

_SCORES = dict(zip(SCORES, ("Dice", "IoU", "Precision", "Recall", "F1", "Accuracy"), strict=True))
_DETECTION = {
    "lesions": "Lesions", "found": "Found", "false_regions": "False regions",
    "recall": "Recall", "precision": "Precision", "f1": "F1",
}  # fmt: skip
VIDEO_FIGURES: dict[Key, str] = {
    ("sensitivity",): "Sensitivity by polyp",
    ("median_time_to_detection_s",): "Median seconds to first detection",
    ("mean_time_to_detection_s",): "Mean seconds to first detection",
    ("false_alarms_per_minute",): "False alarms a minute",
    ("false_alarms_per_polyp_free_minute",): "False alarms a polyp-free minute",
    ("polyp_free_time_marked",): "Share of polyp-free time marked",
}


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


def headline(metrics: Mapping[str, Any], labels: LabelSet) -> dict[Key, str]:
    """The main figures that these samples have."""
    return {key: title for key, title in main_figures(labels).items() if look_up(metrics, key) is not None}


def class_table(metrics: Mapping[str, Any], *, pooled: bool = False) -> Table:
    if pooled:
        return _branches(metrics, ("pooled", "classes"), "Class", _SCORES)
    columns = {"images": "Images", **_SCORES, "patient_mean_dice": "Dice, mean of patients"}
    return _branches(metrics, ("classes",), "Class", columns)


def lesion_table(metrics: Mapping[str, Any]) -> Table:
    return _branches(metrics, ("lesions", "classes"), "Class", _DETECTION)


def size_table(metrics: Mapping[str, Any]) -> Table:
    columns = {"lesions": "Lesions", "found": "Found", "recall": "Lesion recall"}
    return _branches(
        metrics, ("by_size",), "Share of the picture", columns | {"images": "Images", "dice": "Dice"}
    )


def background_table(metrics: Mapping[str, Any]) -> Table:
    columns = {"miou": "mIoU", **{f"micro_{name}": f"{title}, micro" for name, title in _SCORES.items()}}
    cells = [cell(metrics, ("with_background", name)) for name in columns]
    return Table(["", *columns.values()], [("All classes", cells)])


def subgroup_table(title: str, parts: Mapping[str, Any], figures: Mapping[Key, str]) -> Table:
    rows = [(name, [cell(part, key) for key in (("samples",), *figures)]) for name, part in parts.items()]
    return Table([title, "Samples", *figures.values()], rows)


def comparison_table(metrics: Mapping[str, Any], labels: LabelSet) -> Table:
    rival = metrics["against"]
    figures = {key: title for key, title in headline(metrics, labels).items() if "true" not in key[-1]}
    if not labels.task.has_lesions:
        figures["vs", "frame_error"] = "Clean share, error a frame"
    if len(labels) > 2:
        figures |= {("classes", name, "dice"): f"Dice of {name}" for name in metrics["classes"]}
    rows = []
    for key, title in figures.items():
        difference = Cell(look_up(rival["difference"], key), look_up(rival["intervals"], key))
        p_value = look_up(rival["p_values"], key)
        shown = Cell(p_value and max(p_value, 0.001))
        rows.append((title, [cell(metrics, key), cell(rival["metrics"], key), difference, shown]))
    return Table(["Figure", metrics["model"], rival["model"], "Difference", "p"], rows)


def _branches(metrics: Mapping[str, Any], key: Key, title: str, columns: Mapping[str, str]) -> Table:
    rows = [
        (name, [cell(metrics, (*key, name, column)) for column in columns]) for name in look_up(metrics, key)
    ]
    return Table([title, *columns.values()], rows)
