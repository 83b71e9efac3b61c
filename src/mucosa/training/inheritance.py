"""What a fine-tuned lesion model keeps of its parent, so that it never does worse on validation."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mucosa.core.files import write_json
from mucosa.core.progress import Progress
from mucosa.data.dataset import Sample
from mucosa.runtime.card import CARD_FILE, ONNX_FILE, Companion, Decision, ModelCard
from mucosa.runtime.segmenter import load
from mucosa.runtime.store import copy_companions, read_card
from mucosa.training.calibration import Answers, Quality
from mucosa.training.recipe import Export
from mucosa.training.run import FALSE_ALARM_COST

_CLEARLY_BETTER = 0.002


def inherit(
    folder: Path, parent: Path, val: Sequence[Sample], settings: Export, progress: Progress
) -> ModelCard:
    """Give the model in `folder` the parent's networks that help it, and its decision unless another does."""
    card, inherited = read_card(folder), read_card(parent)
    tried: list[tuple[Quality, list[Companion], Decision]] = []
    for companions in (line_ups := list(_line_ups(inherited))):
        second_look = (inherited if companions is line_ups[-1] else card).decision.second_look
        # The parent's decision goes first: it was set on more negatives than most validation splits have.
        kept = inherited.decision.model_copy(update={"second_look": second_look})
        _write(folder, card, copy_companions(companions, parent, folder), kept)
        answers = Answers(load(folder), val, progress)
        for decision in (kept, answers.calibrated(settings)):
            tried.append((answers.quality(decision), companions, decision))
    parents_own = tried[-2][0]
    no_worse = [each for each in tried if each[0].dice >= parents_own.dice]
    merits = [quality.dice - FALSE_ALARM_COST * quality.false_alarm_rate for quality, _, _ in no_worse]
    _, companions, decision = next(
        each for each, merit in zip(no_worse, merits, strict=True) if merit >= max(merits) - _CLEARLY_BETTER
    )
    for graph in read_card(folder).graphs[1:]:
        (folder / graph).unlink()
    return _write(folder, card, copy_companions(companions, parent, folder), decision)


def _line_ups(parent: ModelCard) -> Iterator[list[Companion]]:
    """In order of preference. In the last, the parent finds the lesions and the new network names them."""
    confirming = [each for each in parent.companions if each.confirms]
    yield confirming
    if confirming:
        yield []  # They may know nothing of the new lesions.
    left = 1 - sum(each.weight for each in parent.companions)
    yield [
        *parent.companions,
        *([Companion(file=ONNX_FILE, input=parent.input, weight=left)] if left > 0 else []),
    ]


def _write(folder: Path, card: ModelCard, companions: list[Companion], decision: Decision) -> ModelCard:
    card = card.model_copy(update={"companions": companions, "decision": decision})
    write_json(folder / CARD_FILE, card.model_dump())
    return card
