"""A model, as the many jobs of one result know it."""

from dataclasses import dataclass, replace

from mucosa.core.errors import MucosaError
from mucosa.core.files import PathLike, digest
from mucosa.runtime.card import ModelCard
from mucosa.runtime.segmenter import Segmenter, load
from mucosa.runtime.store import BUNDLED


def model_digest(segmenter: Segmenter) -> str:
    """Differs for models that could give different results, and does not for a renamed copy."""
    rules = segmenter.card.model_dump_json(include={"task", "labels", "input", "companions", "decision"})
    return digest([segmenter.digest.encode(), rules.encode()])


def stored_card(card: ModelCard) -> ModelCard:
    """Without the fingerprints of its training pictures, which outweigh most results."""
    return card.model_copy(update={"training_pictures": ""})


@dataclass(frozen=True)
class JobModel:
    model: PathLike | Segmenter
    digest: str
    device: str
    threads: int | None
    min_confidence: float | None = None

    @classmethod
    def of(cls, segmenter: Segmenter, device: str, threads: int | None) -> "JobModel":
        return cls(segmenter, model_digest(segmenter), device, threads)

    def by_name(self) -> "JobModel":
        """In a form that can travel to a worker on another machine."""
        folder, decision = self.load().folder, self.load().decision
        name = folder.name if folder.parent == BUNDLED else folder.absolute()
        return replace(self, model=name, min_confidence=decision.min_confidence)

    def load(self, threads: int | None = None) -> Segmenter:
        if isinstance(self.model, Segmenter):
            return self.model
        threads = threads or self.threads
        found = load(self.model, device=self.device, threads=threads, min_confidence=self.min_confidence)
        if model_digest(found) != self.digest:
            raise MucosaError(f"a worker has another model as {self.model}; install the same mucosa there")
        return found
