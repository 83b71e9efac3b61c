"""From the training runs to the three bundled models: their networks, cards and thresholds."""

import math
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sets import CREDITS, UNSEEN_HOSPITAL

import mucosa
from mucosa.core.files import write_json
from mucosa.core.progress import no_progress
from mucosa.data.dataset import Sample, open_dataset
from mucosa.media.stills import read_mask
from mucosa.runtime.card import CARD_FILE, ONNX_FILE, Companion, DataCredit, Decision
from mucosa.runtime.store import find_model, read_card
from mucosa.training.calibration import Answers
from mucosa.training.recipe import Export

LIMITS = [
    "Most training frames are stills from the colon; a tenth are from the stomach.",
    "It misses some polyps: tiny, flat, blurred or half-hidden ones, and large ones that fill the view.",
    "It marks some bulging folds, glints and debris.",
    "It has not been validated in a clinical study, and its training data allows research use only.",
]
NEGATIVE_WEIGHT = 6
TRANSFORMER, TRANSFORMER_WEIGHT, VIDEO_SIZE = "transformer", 0.75, 252


@dataclass(frozen=True)
class Model:
    run: str
    description: str
    companion: str | None = None
    companion_weight: float = 0


MODELS = {
    "polyp": Model(
        "light",
        "The default, for stills, recordings and live video: a light network that a transformer confirms.",
        "polyp-accurate",
        TRANSFORMER_WEIGHT,
    ),
    "polyp-accurate": Model(
        TRANSFORMER,
        "Where time matters less: both of polyp's networks look in full at every frame of a video.",
        "polyp",
        round(1 - TRANSFORMER_WEIGHT, 2),
    ),
    "polyp-fast": Model("fast", "For weak machines and large archives: one light network."),
}


def assemble_all(dataset: Path, work: Path) -> None:
    samples, models = open_dataset(dataset), work / "models"
    for name in MODELS:
        assemble(name, work, samples.split("train"))
    decisions = {
        "polyp": calibrated(models / "polyp", samples.split("val"), unseen_marked=0.01, stills_marked=0.06),
        "polyp-fast": calibrated(
            models / "polyp-fast", samples.split("val"), unseen_marked=0.07, stills_marked=0.1
        ),
    }
    decisions["polyp-accurate"] = decisions["polyp"]  # The same networks, at the same weights.
    for name, decision in decisions.items():
        card = read_card(models / name).model_copy(update={"decision": decision})
        write_json(models / name / CARD_FILE, card.model_dump())


def assemble(name: str, work: Path, train: list[Sample]) -> None:
    """The transformer's weights for fine-tuning are too large to bundle."""
    model, folder = MODELS[name], work / "models" / name
    shutil.rmtree(folder, ignore_errors=True)
    card = mucosa.export(work / model.run, folder, weights=model.run != TRANSFORMER).card
    card.description, card.limits = model.description, LIMITS
    card.training_data = [
        DataCredit(name=source, authors=CREDITS[source][0], terms=CREDITS[source][1], samples=count)
        for source, count in Counter(sample.attributes["source"] for sample in train).items()
    ]
    card.training.pop("init", None)
    if model.companion:
        run = MODELS[model.companion].run
        card.decision.second_look = True
        card.companions = [
            Companion(
                file=f"../{model.companion}/{ONNX_FILE}",
                input=read_card(find_model(work / run)).input,
                weight=model.companion_weight,
                confirms=run == TRANSFORMER,
                video_size=VIDEO_SIZE if run == TRANSFORMER else None,
            )
        ]
    write_json(folder / CARD_FILE, card.model_dump())


def calibrated(folder: Path, val: list[Sample], unseen_marked: float, stills_marked: float) -> Decision:
    """A decision that marks at most these shares of the negatives: the unseen hospital's, and the rest."""
    model = mucosa.load(folder)
    decision = Answers(model, val, no_progress).calibrated(Export(negative_weight=NEGATIVE_WEIGHT))
    model.decision = decision.model_copy(update={"min_confidence": 0})
    negatives = [sample for sample in val if not read_mask(sample.mask).any()]
    unseen = [sample for sample in negatives if sample.attributes["source"] == UNSEEN_HOSPITAL]
    stills = [sample for sample in negatives if sample not in unseen]
    lowest = max(quiet_from(model, unseen, unseen_marked), quiet_from(model, stills, stills_marked))
    return decision.model_copy(update={"min_confidence": lowest})


def quiet_from(model: mucosa.Segmenter, negatives: list[Sample], share: float) -> float:
    """The lowest minimum confidence, in hundredths, at which at most `share` of them are marked.

    Each is seen in four mirrorings, or a single frame's luck would decide.
    """
    pictures = (sample.read()[0] for sample in negatives)
    results = model.stream(np.flip(rgb, axes) for rgb in pictures for axes in ((), 0, 1, (0, 1)))
    peaks = sorted(
        (result.regions[0].confidence if result.regions else 0 for result in results), reverse=True
    )
    return math.floor(100 * peaks[int(share * len(peaks))] + 1) / 100
