"""What the copies of both tasks' results have in common."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from mucosa.cohorts.design import Design
from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.progress import Progress
from mucosa.core.task import Task
from mucosa.media.stills import encode_jpeg
from mucosa.media.view.gate import Gated, gate
from mucosa.runtime.anonymity import LOCAL_MODEL
from mucosa.runtime.card import ModelCard
from mucosa.runtime.store import models
from mucosa.runtime.tasks import TASKS
from mucosa.sharing.design import Column, SharedDesign
from mucosa.sharing.key import Key

Model = TypeVar("Model", bound=BaseModel)

NO_REASON = "the reason is left out of this copy"
"""A reason may quote a file's name or contents."""
_OTHER_LIMITS = "The model's card states limits that are left out of this copy; ask the sender."


@dataclass
class Copy:
    """A copy while it is written to `folder`."""

    folder: Path
    key: Key
    keep: Collection[str]
    progress: Progress
    columns: list[Column] = field(default_factory=list)
    written: Counter[str] = field(default_factory=Counter)
    left_out: list[str] = field(default_factory=list)
    """The kind of each thing. Any thread may add to it."""

    def design(self, design: Design, names: dict[str, str], parsed: Collection[str] = ()) -> Design:
        shared = SharedDesign(design, self.key, self.keep, parsed)
        self.columns = list(shared.columns.values())
        return shared.renamed(names)

    def path(self, name: str | Path) -> Path:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def write_picture(self, name: str | Path, rgb: Pixels) -> None:
        self.path(name).write_bytes(encode_jpeg(rgb))

    @contextmanager
    def if_readable(self) -> Iterator[None]:
        """The figures can be shared without a picture."""
        try:
            yield
        except InputError:
            self.left_out.append("pictures that are missing or damaged")


def only(model: Model, fields: str, **replaced: Any) -> Model:
    """A copy with just the named fields, so that one which a schema gains is not shared unseen."""
    return type(model)(**{name: getattr(model, name) for name in fields.split()}, **replaced)


def gated(rgb: Pixels, task: Task) -> Gated:
    return gate(rgb, TASKS[task].view_of(rgb))


def shared_card(card: ModelCard) -> ModelCard:
    """Only a bundled model's name and sentences are known to name nobody."""
    bundled = _bundled_limits()
    known = {limit for limits in bundled.values() for limit in limits}
    limits = dict.fromkeys(limit if limit in known else _OTHER_LIMITS for limit in card.limits)
    name = card.name if card.name in bundled else LOCAL_MODEL
    return only(card, "task labels input decision", name=name, limits=list(limits))


@cache
def _bundled_limits() -> dict[str, list[str]]:
    return {card.name: card.limits for card in models()}
