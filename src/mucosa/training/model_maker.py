"""From samples to a finished model folder: prepare, train, export, calibrate."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from mucosa.core.files import write_json
from mucosa.core.labels import LabelSet
from mucosa.core.progress import Progress
from mucosa.data.dataset import Sample
from mucosa.runtime.card import CARD_FILE, ONNX_FILE, WEIGHTS_FILE
from mucosa.runtime.segmenter import load
from mucosa.runtime.store import read_card
from mucosa.training.calibration import Answers
from mucosa.training.checkpoint import write_tensors
from mucosa.training.description import describe
from mucosa.training.graphs.conversion import export_onnx, store_in_8_bits
from mucosa.training.graphs.quantise import compute_in_8_bits
from mucosa.training.hardware import keep_freed_memory
from mucosa.training.inheritance import inherit
from mucosa.training.loop import TrainingPlan, fit
from mucosa.training.networks.network import Network, build_network, load_network
from mucosa.training.prepared import Prepared
from mucosa.training.recipe import Recipe
from mucosa.training.teacher import Teacher

_MOST_VALIDATION_SAMPLES = 1000
"""More would cost time and memory without changing what is chosen."""
_CHECKPOINT = "checkpoint.safetensors"


@dataclass(frozen=True)
class ModelMaker:
    name: str
    labels: LabelSet
    recipe: Recipe
    seed: int
    device: str
    init: Path | None
    teacher: Path | None
    encoder_weights: Path | None
    cache: Path | None = None

    def make(self, train: Sequence[Sample], val: Sequence[Sample], folder: Path, progress: Progress) -> None:
        """Write the model to `folder`, which appears whole. Called again after a kill, it goes on."""
        work = folder.with_name(f"{folder.name}.unfinished")
        if not folder.exists():
            self._make_in(work, train, val, progress).rename(folder)
        shutil.rmtree(work, ignore_errors=True)

    def _make_in(
        self, work: Path, train: Sequence[Sample], val: Sequence[Sample], progress: Progress
    ) -> Path:
        keep_freed_memory()
        torch.manual_seed(self.seed)
        network, staged = self._network(), work / "model"
        # Prepared pictures are known to be this run's only beside its checkpoint.
        shutil.rmtree(staged if (work / _CHECKPOINT).exists() else work, ignore_errors=True)
        staged.mkdir(parents=True)
        val = val[:: -(-len(val) // _MOST_VALIDATION_SAMPLES)]
        plan = TrainingPlan(
            recipe=self._gentler() if self.init else self.recipe,
            train=self._prepare(train, work / "train.bin", progress, self._teacher()),
            val=self._prepare(val, work / "val.bin", progress),
            seed=self.seed,
            checkpoint=work / _CHECKPOINT,
            is_fine_tuning=bool(self.init),
        )
        position = fit(network, plan, self.device, progress)
        progress("Exporting", 0, None)
        precision = self._export(
            network, staged / ONNX_FILE, plan, position.kept(self.recipe.budget).val_dice
        )
        write_tensors(staged / WEIGHTS_FILE, {name: _halved(v) for name, v in network.state_dict().items()})
        card = describe(self.name, plan, position, self.recipe, {"init": self.init, "teacher": self.teacher})
        card.training |= precision | {"parameters": sum(each.numel() for each in network.parameters())}
        write_json(staged / CARD_FILE, card.model_dump())
        if self.recipe.export.threshold is not None or not self.labels.task.has_lesions:
            return staged
        parent = self.init and read_card(self.init)
        # Whoever changes the input wants another speed, which the parent's networks would undo.
        if self.init and parent and parent.task.has_lesions and parent.input == card.input:
            inherit(staged, self.init, val, self.recipe.export, progress)
        else:
            card.decision = Answers(load(staged), val, progress).calibrated(self.recipe.export)
            write_json(staged / CARD_FILE, card.model_dump())
        return staged

    def _export(self, network: Network, path: Path, plan: TrainingPlan, dice: float) -> dict[str, float]:
        """Write the ONNX file, and return what the card should say of its precision."""
        pictures, settings = plan.val.some_pictures(3), self.recipe.export
        export_onnx(network, path, pictures)
        cost = compute_in_8_bits(path, plan, dice) if settings.compute_bits == 8 else None
        if settings.weight_bits == 8:
            store_in_8_bits(path, pictures)
        if cost is None:
            return {"compute_bits": 32}
        return {"compute_bits": 8, "dice_lost_to_8_bits": round(cost, 4)}

    def _network(self) -> Network:
        if self.init:
            return load_network(self.init, self.labels, self.recipe)
        return build_network(
            self.recipe.network, len(self.labels), self.recipe.input.size, self.encoder_weights
        )

    def _prepare(
        self, samples: Sequence[Sample], path: Path, progress: Progress, teacher: Teacher | None = None
    ) -> Prepared:
        spec = self.recipe.input
        if self.cache and not teacher:
            key = hashlib.sha256(ascii([spec, *(sample.id for sample in samples)]).encode()).hexdigest()[:16]
            path = self.cache / f"{key}.bin"
        prepared = Prepared(path, samples, self.labels, spec)
        return prepared.reopen() if path.exists() else prepared.fill(progress, teacher)

    def _teacher(self) -> Teacher | None:
        if self.teacher is None:
            return None
        return Teacher(load(self.teacher, threads=1), self.labels, self.recipe.sampling.teacher_weight)

    def _gentler(self) -> Recipe:
        settings = self.recipe.optimiser
        factor = settings.fine_tuning_factor
        encoder_rate = (settings.encoder_rate or settings.rate) * factor
        return self.recipe.changed(
            optimiser={"rate": settings.rate * factor, "encoder_rate": encoder_rate}, augmentation={"ramp": 0}
        )


def _halved(tensor: torch.Tensor) -> torch.Tensor:
    """Weights in 16 bits. Vectors stay whole: a running variance can lie outside that range."""
    return tensor.half() if tensor.ndim > 1 else tensor
