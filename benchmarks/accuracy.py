"""Accuracy of lesion models on each public set's test split, with 95% intervals over patients.

The dataset is one import of all the sets, so that its `source` column names each.
"""

import argparse
from pathlib import Path

from common import print_table

import mucosa
from mucosa.core.files import write_json
from mucosa.evaluation.tables import cell
from mucosa.runtime.card import CARD_FILE
from mucosa.runtime.store import find_model, read_card

FIGURES = {
    "dice": ("Dice", ("mean_dice",)),
    "lesion_f1": ("Lesion F1", ("lesions", "f1")),
    "lesion_recall": ("Lesion recall", ("lesions", "recall")),
    "false_alarm_rate": ("Frames with a false alarm", ("negatives", "false_alarm_rate")),
}


def measure(dataset: Path, split: str, **predictor) -> dict:
    """Each source's summary, for a `model` or for saved `predictions`."""
    result = mucosa.evaluate(dataset, split=split, by="source", **predictor)
    if result.skipped:
        raise SystemExit("\n".join(map(str, result.skipped)))
    return result.metrics["by"]["source"]


def defined(summary: dict) -> dict:
    cells = {name: cell(summary, key) for name, (_, key) in FIGURES.items()}
    return {name: each for name, each in cells.items() if each.value is not None}


def print_figures(results: dict[str, dict], split: str) -> None:
    rows = [
        [f"`{source}`", summary["samples"], FIGURES[name][0]]
        + [cell(sources[source], FIGURES[name][1]) for sources in results.values()]
        for source, summary in next(iter(results.values())).items()
        for name in defined(summary)
    ]
    print_table([f"Set, {split} split", "Frames", "Figure", *results], rows)


def write_card(model: str, split: str, sources: dict) -> None:
    folder = find_model(model)
    card = read_card(folder)
    card.metrics[split] = {
        source: {"samples": summary["samples"]}
        | {
            name: {
                "value": round(each.value, 4),
                "interval": each.interval and [round(x, 4) for x in each.interval],
            }
            for name, each in defined(summary).items()
        }
        for source, summary in sources.items()
    }
    write_json(folder / CARD_FILE, card.model_dump(mode="json"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", type=Path, required=True)
    parser.add_argument("--model", action="append", required=True, help="may be repeated")
    parser.add_argument("--split", choices=("test", "val"), default="test", help="val, for choosing a model")
    parser.add_argument("--write-card", action="store_true", help="store the figures in each model's card")
    arguments = parser.parse_args()

    results = {model: measure(arguments.dataset, arguments.split, model=model) for model in arguments.model}
    print_figures({f"`{model}`": sources for model, sources in results.items()}, arguments.split)
    if arguments.write_card:
        for model, sources in results.items():
            write_card(model, arguments.split, sources)


if __name__ == "__main__":
    main()
