"""A model, as the many jobs of one result know it."""

from mucosa.core.files import PathLike, digest
from mucosa.runtime.card import ModelCard
from mucosa.runtime.segmenter import Segmenter
from mucosa.runtime.store import BUNDLED


def model_digest(segmenter: Segmenter) -> str:
    """Differs for models that could give different results, and does not for a renamed copy."""
    rules = segmenter.card.model_dump_json(include={"task", "labels", "input", "companions", "decision"})
    return digest([segmenter.digest.encode(), rules.encode()])


def stored_card(card: ModelCard) -> ModelCard:
    """Without the fingerprints of its training pictures, which outweigh most results."""
    return card.model_copy(update={"training_pictures": ""})


def for_workers(segmenter: Segmenter) -> PathLike:
    """What a worker on another machine loads it by."""
    folder = segmenter.folder
    return folder.name if folder.parent == BUNDLED else folder.absolute()
