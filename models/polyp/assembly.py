"""From the training runs to the three bundled models: their networks, cards and thresholds."""

import math
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from sets import CREDITS, UNSEEN_HOSPITAL

import mucosa
from mucosa.core.files import write_json
from mucosa.core.progress import no_progress
from mucosa.data.dataset import Sample
from mucosa.media.stills import read_mask
from mucosa.runtime.card import CARD_FILE, ONNX_FILE, Companion, DataCredit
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
TRANSFORMER, VIDEO_SIZE = "closer", 252


@dataclass(frozen=True)
class Model:
    run: str
    description: str
    unseen_marked: float
    stills_marked: float
    """The most validation negatives that may be marked: of the unseen hospital's, and of the rest."""
    companion: str | None = None
    companion_weight: float = 0


MODELS = {
    "polyp": Model(
        "light",
        "The default, for stills, recordings and live video: a light network that a transformer confirms.",
        0.02, 0.06, "polyp-accurate", 0.7,
    ),
    "polyp-accurate": Model(
        TRANSFORMER,
        "Where time matters less: both of polyp's networks look twice at every frame of a video.",
        0.02, 0.06, "polyp", 0.3,
    ),
    "polyp-fast": Model("fast", "For weak machines and large archives: one light network.", 0.04, 0.1),
}  # fmt: skip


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
    card.training = {key: value for key, value in card.training.items() if key not in ("init", "teacher")}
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


def calibrate(name: str, work: Path, val: list[Sample]) -> None:
    model, folder = MODELS[name], work / "models" / name
    card = read_card(folder)
    answers = Answers(mucosa.load(folder), val, no_progress)
    card.decision = answers.calibrated(Export(negative_weight=NEGATIVE_WEIGHT))
    write_json(folder / CARD_FILE, card.model_dump())
    negatives = [sample for sample in val if not read_mask(sample.mask).any()]
    unseen = [sample for sample in negatives if sample.attributes["source"] == UNSEEN_HOSPITAL]
    stills = [sample for sample in negatives if sample not in unseen]
    eager = mucosa.load(folder, min_confidence=0)
    card.decision.min_confidence = max(
        quiet_from(eager, unseen, model.unseen_marked), quiet_from(eager, stills, model.stills_marked)
    )
    write_json(folder / CARD_FILE, card.model_dump())


def quiet_from(model: mucosa.Segmenter, negatives: list[Sample], share: float) -> float:
    """The lowest minimum confidence, in hundredths, at which at most `share` of them are marked."""
    results = model.stream(sample.image for sample in negatives)
    peaks = sorted(
        (result.regions[0].confidence if result.regions else 0 for result in results), reverse=True
    )
    return math.floor(100 * peaks[int(share * len(peaks))] + 1) / 100
