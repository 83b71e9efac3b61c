"""A training run's curves, as a page and as a table."""

from pathlib import Path

from mucosa.core.page import ACCENT, MUTED, figure_uri, new_figure, write_page
from mucosa.core.tables.table import write_csv
from mucosa.runtime.card import ModelCard
from mucosa.training.run import Validation


def write_training_report(folder: Path, card: ModelCard) -> None:
    history = card.training["history"]
    write_csv(folder / "history.csv", list(Validation.model_fields), history)
    kept_at = card.training.get("kept_at", card.metrics["validation"]["samples"])  # Where format 1 has it.
    curves = _curves([Validation(**row) for row in history], kept_at)
    write_page(folder / "report.html", "training/report.html", card=card, curves=curves)


def _curves(history: list[Validation], kept_at: int) -> str:
    figure = new_figure(9, 3)
    panels = {
        "Loss": {"train_loss": "training (augmented)", "val_loss": "validation"},
        "Validation": {"false_alarm_rate": "negatives with any mark", "val_dice": "Dice"},
    }
    for axes, (title, series) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for (name, label), colour in zip(series.items(), (MUTED, ACCENT), strict=True):
            points = [(each.samples, value) for each in history if (value := getattr(each, name)) is not None]
            if points:
                axes.plot(*zip(*points, strict=True), "o-", color=colour, markersize=3, label=label)
        axes.axvline(kept_at, color=MUTED, linestyle=":", label="weights kept")
        axes.set(title=title, xlabel="Samples seen", ylim=(0, 1 if title == "Validation" else None))
        axes.legend(frameon=False, fontsize=8)
    return figure_uri(figure)
