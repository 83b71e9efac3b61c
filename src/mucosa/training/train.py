"""`mucosa train`: a dataset in, a run folder out."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mucosa.core.errors import InputError, MucosaError, needs_extra
from mucosa.core.files import PathLike, read_stored, write_json
from mucosa.core.output import locked
from mucosa.core.progress import Progress, no_progress
from mucosa.data.dataset import Dataset, data_digest, open_dataset
from mucosa.runtime.card import ModelCard
from mucosa.runtime.store import RUN_FILE, RUN_MODEL, find_model, graphs_digest, read_card
from mucosa.training.folds import cross_validate, with_validation
from mucosa.training.recipe import Recipe, load_recipe, stored_recipe
from mucosa.training.report import write_training_report
from mucosa.training.run import RunRecord

if TYPE_CHECKING:
    from mucosa.training.networks.network import Network


@dataclass(frozen=True)
class Run:
    folder: Path
    card: ModelCard
    folds: int | None

    def __fspath__(self) -> str:
        return str(self.folder)

    def to_json(self) -> dict[str, Any]:
        summary = self.card.model_dump(include={"labels", "decision", "training", "metrics"})
        return {"run": str(self.folder), "folds": self.folds, **summary}


def train(
    dataset: PathLike,
    output: PathLike,
    *,
    recipe: PathLike | Recipe | None = None,
    init: PathLike | None = None,
    teacher: PathLike | None = None,
    minutes: float | None = None,
    samples: int | None = None,
    folds: int | None = None,
    seed: int = 0,
    device: str = "auto",
    encoder_weights: PathLike | None = None,
    cache: Path | None = None,
    progress: Progress = no_progress,
) -> Run:
    """Train a model on a dataset's `train` split. The same call resumes an interrupted run.

    `init` fine-tunes a model and `teacher` distils one. `minutes` and `samples` replace the recipe's
    epochs. `folds` also cross-validates by patient, with the budget shared among all the models.
    Runs on one unchanged dataset may share its prepared pictures in a `cache` folder.
    """
    data, folder = open_dataset(dataset), Path(output)
    if folds is not None and folds < 2:
        raise MucosaError(f"Cross-validation needs at least 2 folds, not {folds}.")
    if seed < 0:
        raise MucosaError(f"The seed must not be negative, not {seed}.")
    start, advisor = (find_model(model) if model else None for model in (init, teacher))
    chosen = _with_budget(_choose_recipe(recipe, data, start), minutes, samples, models=1 + (folds or 0))
    learning, validating = with_validation(data, data.split("train"), data.split("val"), seed)
    with needs_extra("train"):
        from mucosa.training.model_maker import ModelMaker
    weights = Path(encoder_weights) if encoder_weights else None
    request = RunRecord(
        data=data_digest(data),
        recipe=chosen,
        seed=seed,
        folds=folds,
        init=_model_digest(start),
        teacher=_model_digest(advisor),
    )
    with locked(folder):
        chosen = _claim(folder, request).recipe
        maker = ModelMaker(
            folder.resolve().name, data.labels, chosen, seed, device, start, advisor, weights, cache
        )
        if folds:
            cross_validate(maker, data, folds, folder, progress)
        maker.make(learning, validating, folder / RUN_MODEL, progress)
        card = read_card(folder / RUN_MODEL)
        write_training_report(folder, card)
    return Run(folder, card, folds)


def torch_module(model: PathLike = "polyp") -> "Network":
    """A model's torch module in eval mode: N x size x size x 3 uint8 RGB in, N x C x h x w logits out."""
    with needs_extra("train"):
        from mucosa.training.networks.network import load_network
    folder = find_model(model)
    return load_network(folder, read_card(folder).label_set, stored_recipe(folder)).eval()


def _choose_recipe(recipe: PathLike | Recipe | None, data: Dataset, init: Path | None) -> Recipe:
    chosen = load_recipe(recipe or ("capsule" if not data.labels.task.has_lesions else "default"))
    if init is None:
        return chosen
    stored = stored_recipe(init)
    network = stored.network.model_dump(exclude={"frozen_stages"} if recipe else None)
    if recipe is None and stored.network.architecture != chosen.network.architecture:
        chosen = stored.inheriting(budget=chosen.budget.model_dump())  # Our rates may not suit its network.
    kept = stored.model_dump(include={"input": True, "export": {"compute_bits"}})
    kept["export"]["second_look"] = read_card(init).decision.second_look
    return chosen.inheriting(network=network, **{} if recipe else kept)


def _with_budget(recipe: Recipe, minutes: float | None, samples: int | None, models: int) -> Recipe:
    if minutes is None and samples is None:
        return recipe
    each = {"minutes": minutes and minutes / models, "samples": samples and -(-samples // models)}
    return recipe.changed(budget=each)


def _claim(folder: Path, request: RunRecord) -> RunRecord:
    """Make sure that the folder is new, or holds this very run, or holds a run that never got going."""
    contents = [path for path in folder.iterdir() if not path.name.startswith(".")]
    if (folder / RUN_FILE).exists():
        earlier = read_stored(RunRecord, folder / RUN_FILE)
        if any(folder.rglob("*.safetensors")):
            if changed := " and ".join(earlier.differences(request)):
                raise InputError(folder, f"holds a run with another {changed}; choose a new folder")
            return earlier
    elif contents:
        raise InputError(folder, "is not empty and is not a training run; choose a new folder")
    write_json(folder / RUN_FILE, request.model_dump(mode="json"))
    return request


def _model_digest(folder: Path | None) -> str | None:
    if folder is None:
        return None
    return f"{read_card(folder).name} {graphs_digest(folder)}"
