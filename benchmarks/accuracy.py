"""Accuracy of lesion models on each public set's test split, with 95% intervals over patients.

The dataset is one import of all the sets, as `models/polyp/build.py` makes it, so that its `source` column
names each. The test split of `polypgen` is its centre C5. Each picture goes through each model once.
"""

import argparse
from collections import Counter
from pathlib import Path

from common import print_table

import mucosa
from mucosa.core.files import write_json
from mucosa.data.dataset import open_dataset
from mucosa.evaluation.tables import cell
from mucosa.runtime.card import CARD_FILE
from mucosa.runtime.store import find_model, read_card

MODELS = ("polyp-fast", "polyp", "polyp-accurate")
FIGURES = {
    "dice": ("Dice", ("mean_dice",)),
    "dice_with_no_minimum": ("Dice with no minimum confidence", ("any_lesion", "dice_with_no_minimum")),
    "lesion_f1": ("Lesion F1", ("lesions", "f1")),
    "lesion_recall": ("Lesion recall", ("lesions", "recall")),
    "false_alarm_rate": ("Polyp-free frames marked", ("negatives", "false_alarm_rate")),
}


def measure(dataset: Path, split: str, **predictor) -> dict:
    """Each source's summary, for a `model` or for saved `predictions`. Published splits are kept whole."""
    result = mucosa.evaluate(dataset, split=split, by="source", keep_trained=True, **predictor)
    if result.skipped:
        raise SystemExit("\n".join(map(str, result.skipped)))
    metrics = result.metrics
    sources = {sample.id: sample.attributes["source"] for sample in open_dataset(dataset).samples}
    for source, count in Counter(sources[name] for name in metrics["trained_on"]["ids"]).items():
        print(
            f"{metrics['model']}: {count} {split} pictures of {source} are near-copies of training pictures."
        )
    return metrics["by"]["source"]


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
    parser.add_argument("--dataset", type=Path, default=Path("out/polyp/dataset"))
    parser.add_argument(
        "--model", action="append", help="may be repeated; by default, the bundled polyp models"
    )
    parser.add_argument("--split", choices=("test", "val"), default="test", help="val, for choosing a model")
    parser.add_argument("--write-card", action="store_true", help="store the figures in each model's card")
    arguments = parser.parse_args()

    models = arguments.model or MODELS
    results = {model: measure(arguments.dataset, arguments.split, model=model) for model in models}
    print_figures({f"`{model}`": sources for model, sources in results.items()}, arguments.split)
    if arguments.write_card:
        for model, sources in results.items():
            write_card(model, arguments.split, sources)


if __name__ == "__main__":
    main()
