"""`mucosa export`: a run's model as a folder of its own, to keep or to hand on."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mucosa.core.engine import Engine
from mucosa.core.files import PathLike, write_json
from mucosa.core.output import output_folder
from mucosa.runtime.anonymity import OWN_PICTURES, without_local_names
from mucosa.runtime.card import CARD_FILE, ONNX_FILE, WEIGHTS_FILE, ModelCard
from mucosa.runtime.segmenter import load
from mucosa.runtime.store import copy_companions


@dataclass(frozen=True)
class Exported:
    folder: Path
    card: ModelCard
    megabytes: float

    def __fspath__(self) -> str:
        return str(self.folder)

    def to_json(self) -> dict[str, Any]:
        card = self.card.model_dump(exclude={"training_pictures"})
        return {"model": str(self.folder), "megabytes": self.megabytes, "card": card}


def export(
    run: PathLike,
    output: PathLike,
    *,
    name: str | None = None,
    weights: bool = True,
    credit: str = "",
    terms: str = "",
) -> Exported:
    """Pack the model of a run or sweep. Without `weights` it is smaller, but cannot be fine-tuned.

    `credit` and `terms` are for your own pictures, of which the card otherwise holds only the count.
    """
    model, folder = load(run, threads=1), Path(output)
    for companion in model.card.companions:  # Loading each graph proves that the copy will run.
        Engine(model.folder / companion.file, "cpu", 1)
    card = without_local_names(model.card).model_copy(update={"name": name or folder.resolve().name})
    for own in (each for each in card.training_data if each.name == OWN_PICTURES and not each.is_credited):
        own.authors, own.terms = credit, terms
    files = [ONNX_FILE, WEIGHTS_FILE] if weights and (model.folder / WEIGHTS_FILE).exists() else [ONNX_FILE]
    with output_folder(folder, "export", [CARD_FILE, "*.onnx", WEIGHTS_FILE]) as staging:
        for file in files:
            shutil.copyfile(model.folder / file, staging / file)
        card.companions = copy_companions(card.companions, model.folder, staging)
        write_json(staging / CARD_FILE, card.model_dump())
        megabytes = round(sum(file.stat().st_size for file in staging.iterdir()) / 1e6, 1)
    return Exported(folder, card, megabytes)
