"""Where models live: bundled with the package, in a model folder, or in a training run."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from mucosa.core.errors import InputError
from mucosa.core.files import PathLike, digest, read_stored
from mucosa.runtime.card import CARD_FILE, Companion, ModelCard

BUNDLED = Path(__file__).parent / "bundled"
RUN_FILE = "run.json"
RUN_MODEL = "model"
PREDICTIONS = "predictions"
"""Where a cross-validated run keeps its out-of-fold masks."""


class RunData(BaseModel):
    """The part of a run's record that says what it was trained on."""

    format_version: int = 1
    data: str
    """A digest of the samples, their splits and their masks."""
    folds: int | None = None


def find_model(model: PathLike) -> Path:
    """The folder that a name, a run or a model folder stands for. `./polyp` is a folder, `polyp` a name."""
    if isinstance(model, str) and model in bundled_names():
        return BUNDLED / model
    path = Path(model)
    for folder in (path, path / RUN_MODEL):
        if (folder / CARD_FILE).is_file():
            return folder
    if (path / RUN_FILE).is_file():
        raise InputError(path, "this run has no model yet; run the same `mucosa train` command to finish it")
    names = ", ".join(bundled_names())
    raise InputError(os.fspath(model), f"not a model folder, a run, or a bundled model ({names})")


def read_card(folder: Path) -> ModelCard:
    return read_stored(ModelCard, folder / CARD_FILE)


def graphs_digest(folder: Path) -> str:
    """Tells models apart by their networks."""
    return digest([(folder / file).read_bytes() for file in read_card(folder).graphs])


def copy_companions(companions: Iterable[Companion], source: Path, folder: Path) -> list[Companion]:
    """Give the model in `folder` its own copy of each graph, so that no upgrade can change it."""
    copies = []
    for number, companion in enumerate(companions, 1):
        copies.append(companion.model_copy(update={"file": f"companion-{number}.onnx"}))
        shutil.copyfile(source / companion.file, folder / copies[-1].file)
    return copies


def bundled_names() -> list[str]:
    return sorted(card.parent.name for card in BUNDLED.glob(f"*/{CARD_FILE}"))


def models(*names: PathLike) -> list[ModelCard]:
    """The cards of the given models, or of all bundled ones."""
    return [read_card(find_model(name)) for name in names or bundled_names()]
