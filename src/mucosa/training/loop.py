"""The training loop: it runs to a budget, validates as it goes, and survives a kill."""

import math
import time
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from mucosa.core.errors import MucosaError
from mucosa.core.parallel import usable_cores
from mucosa.core.progress import Progress
from mucosa.training import checkpoint
from mucosa.training.examples import Examples
from mucosa.training.hardware import avoid_slow_kernels, has_bfloat16, pick_accelerator
from mucosa.training.losses import Objective
from mucosa.training.networks.network import Network
from mucosa.training.optimisation import follow, make_optimiser, rate_factor
from mucosa.training.prepared import Prepared
from mucosa.training.recipe import Recipe
from mucosa.training.run import Validation
from mucosa.training.validation import validate

_SAVE_EVERY_S = 30


@dataclass(frozen=True)
class TrainingPlan:
    """What one network is trained on, and how."""

    recipe: Recipe
    train: Prepared
    val: Prepared
    seed: int
    checkpoint: Path
    is_fine_tuning: bool


def fit(network: Network, plan: TrainingPlan, device: str, progress: Progress) -> checkpoint.Position:
    """Train, or go on from the plan's checkpoint. The network is left with its best weights."""
    avoid_slow_kernels(network)
    trainer = _Trainer(network, plan, torch.device(pick_accelerator(device)))
    trainer.run(progress)
    network.cpu().load_state_dict(trainer.best)
    network.eval()
    return trainer.position


class _Trainer:
    def __init__(self, network: Network, plan: TrainingPlan, device: torch.device) -> None:
        self.position = checkpoint.Position()
        self.best: checkpoint.Tensors = {}
        self._plan, self._device, self._settings = plan, device, plan.recipe.optimiser
        self._network = network.to(device, memory_format=torch.channels_last).train()
        self._kept = deepcopy(network) if self._settings.averaging else network
        self._objective = Objective(plan.recipe.loss, plan.train.labels, plan.train.areas.sum(0)).to(device)
        self._examples = Examples(plan.train, plan.recipe, plan.seed)
        self._optimiser = make_optimiser(network, self._settings)
        self._losses: list[float] = []
        if plan.checkpoint.exists():
            self._restore()
        self._saved_at = time.monotonic()
        self._began = self._saved_at - self.position.seconds

    @property
    def _share_done(self) -> float:
        budget, position = self._plan.recipe.budget, self.position
        by_time = position.seconds / (60 * budget.minutes) if budget.minutes else 0
        if budget.minutes and not budget.samples:
            return by_time
        return max(by_time, position.samples / (budget.samples or budget.epochs * len(self._plan.train)))

    def run(self, progress: Progress) -> None:
        # On a CPU, workers would only take cores from the network.
        workers = 0 if self._device.type == "cpu" else min(usable_cores() - 1, 12)
        if workers:
            self._examples.share_with_workers()
        size = min(self._settings.micro_batch or self._settings.batch, self._settings.batch)
        batches, history = iter(DataLoader(self._examples, size, num_workers=workers)), self.position.history
        if self._plan.is_fine_tuning and not history and self._plan.recipe.budget.keep == "best":
            self._validate()  # The starting weights compete too, so fine-tuning cannot lose on validation.
            self.position.seconds, self._began = 0, time.monotonic()
        while (before := self._share_done) < 1:
            self._step([next(batches) for _ in range(round(self._settings.batch / size))])
            if is_due := self._is_validation_due(before):
                self._validate()
            if is_due or time.monotonic() - self._saved_at > _SAVE_EVERY_S:
                self._save()
            dice = history and f"validation Dice {history[-1].val_dice:.3f}"
            state = dice or f"loss {self._losses[-1]:.3f}"
            progress(f"Training ({state})", min(self._share_done, 1), 1)

    def _step(self, batches: list[list[Tensor]]) -> None:
        for pictures, targets, slots in batches:
            with torch.autocast(self._device.type, torch.bfloat16, has_bfloat16(self._device.type)):
                logits = self._network(pictures.to(self._device))
            losses = self._objective(logits, targets.to(self._device))
            self._examples.record(slots, losses.detach().cpu())
            self._losses.append(losses.mean().item())
            if not math.isfinite(self._losses[-1]):
                raise MucosaError(
                    "Training diverged: the loss is no longer finite. Lower the recipe's rates."
                )
            (losses.mean() / len(batches)).backward()
        for group in self._optimiser.param_groups:
            group["lr"] = group["full_rate"] * rate_factor(self._settings, self._share_done)
        if self._settings.clip:
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), self._settings.clip)
        self._optimiser.step()
        self._optimiser.zero_grad()
        if self._kept is not self._network:
            follow(self._kept, self._network, steps=self.position.samples // self._settings.batch)
        self.position.samples += sum(len(batch[0]) for batch in batches)
        self.position.seconds = time.monotonic() - self._began
        self._examples.share_done.fill_(self._share_done)

    def _is_validation_due(self, share_before: float) -> bool:
        times, position = self._plan.recipe.budget.checks, self.position
        since = position.samples - max((each.samples for each in position.history), default=0)
        # On a short budget, validation would otherwise take more time than the training in between.
        is_worth_it = since >= 2 * len(self._plan.val)
        return self._share_done >= 1 or (
            is_worth_it and int(self._share_done * times) > int(share_before * times)
        )

    def _validate(self) -> None:
        val_loss, dice, false_alarms = validate(self._kept, self._objective, self._plan.val, self._device)
        position = self.position
        validation = Validation(
            samples=position.samples,
            seconds=position.seconds,
            train_loss=sum(self._losses) / len(self._losses) if self._losses else None,
            val_loss=val_loss,
            val_dice=dice,
            false_alarm_rate=false_alarms,
        )
        position.history.append(validation)
        if position.kept(self._plan.recipe.budget) is validation:
            self.best = {name: value.cpu().clone() for name, value in self._kept.state_dict().items()}
        self._losses = []

    def _save(self) -> None:
        groups = {
            "network": self._network.state_dict(),
            "average": {} if self._kept is self._network else self._kept.state_dict(),
            "best": self.best,
            "optimiser": checkpoint.optimiser_tensors(self._optimiser),
            "examples": {"difficulty": self._examples.difficulty},
        }
        checkpoint.save_checkpoint(self._plan.checkpoint, self.position, groups)
        self._saved_at = time.monotonic()

    def _restore(self) -> None:
        self.position, groups = checkpoint.load_checkpoint(self._plan.checkpoint)
        self._network.load_state_dict(groups["network"])
        self._kept.load_state_dict(groups.get("average", groups["network"]))
        self.best = groups.get("best", {})
        checkpoint.restore_optimiser(self._optimiser, groups.get("optimiser", {}))
        self._examples.difficulty.copy_(groups["examples"]["difficulty"])
        self._examples.start = self.position.samples
