"""The training loop: a Lightning module that runs to a budget, checks itself, and survives a kill."""

import logging
import math
import time
import warnings
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor
from torch.utils.data import DataLoader

from mucosa.core.errors import MucosaError
from mucosa.core.parallel import usable_cores
from mucosa.core.progress import Progress
from mucosa.training import checkpoint
from mucosa.training.examples import Examples
from mucosa.training.hardware import pick_accelerator, pick_precision
from mucosa.training.losses import Objective
from mucosa.training.networks.network import Network
from mucosa.training.optimisation import follow, make_optimiser, rate_factor
from mucosa.training.prepared import Prepared
from mucosa.training.recipe import Recipe
from mucosa.training.run import Check
from mucosa.training.validation import validate

_SAVE_EVERY_S = 30


@dataclass(frozen=True)
class Course:
    """What one network is trained on, and how."""

    recipe: Recipe
    train: Prepared
    val: Prepared
    seed: int
    checkpoint: Path
    is_fine_tuning: bool


def fit(network: Network, course: Course, device: str, progress: Progress) -> checkpoint.Position:
    """Train, or go on from the course's checkpoint. The network is left with its best weights."""
    accelerator = pick_accelerator(device)
    settings = course.recipe.optimiser
    batch = min(settings.micro_batch or settings.batch, settings.batch)
    module = _Training(network.to(memory_format=torch.channels_last).train(), course, progress)
    # On a CPU, workers would only take cores from the network.
    workers = 0 if accelerator == "cpu" else min(usable_cores() - 1, 12)
    if workers:
        module.examples.share_with_workers()
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer = Trainer(
            accelerator=accelerator,
            devices=1,
            plugins=[LightningEnvironment()],  # One process, even inside a SLURM job.
            precision=pick_precision(accelerator),
            max_epochs=1,
            accumulate_grad_batches=round(settings.batch / batch),
            barebones=True,
        )
        if module.share_done < 1:
            trainer.fit(module, DataLoader(module.examples, batch, num_workers=workers))
    network.cpu().load_state_dict(module.best)
    network.eval()
    return module.position


class _Training(LightningModule):
    def __init__(self, network: Network, course: Course, progress: Progress) -> None:
        super().__init__()
        self.network = network
        self.kept = deepcopy(network) if course.recipe.optimiser.averaging else network
        self.objective = Objective(course.recipe.loss, course.train.labels, course.train.areas.sum(axis=0))
        self.examples = Examples(course.train, course.recipe, course.seed)
        self.position = checkpoint.Position()
        self.best: checkpoint.Tensors = {}
        self._course = course
        self._report = progress
        self._moments: checkpoint.Tensors = {}
        self._losses: list[float] = []
        if course.checkpoint.exists():
            self._restore()

    @property
    def share_done(self) -> float:
        budget, position = self._course.recipe.budget, self.position
        by_time = position.seconds / (60 * budget.minutes) if budget.minutes else 0
        if budget.minutes and not budget.samples:
            return by_time
        return max(by_time, position.samples / (budget.samples or budget.epochs * len(self._course.train)))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self._optimiser = make_optimiser(self.network, self._course.recipe.optimiser)
        checkpoint.restore_optimiser(self._optimiser, self._moments)
        return self._optimiser

    def on_train_start(self) -> None:
        self._saved_at = time.monotonic()
        self._began = self._saved_at - self.position.seconds
        if self._course.is_fine_tuning and not self.position.history:
            self._check()  # The starting weights compete too, so fine-tuning cannot lose on validation.

    def training_step(self, batch: list[Tensor], _: int) -> Tensor:
        pictures, targets, slots = batch
        losses = self.objective(self.network(pictures), targets)
        self.examples.record(slots.cpu(), losses.detach().cpu())
        self._losses.append(losses.mean().item())
        if not math.isfinite(self._losses[-1]):
            raise MucosaError("Training diverged: the loss is no longer finite. Lower the recipe's rates.")
        return losses.mean()

    def on_before_optimizer_step(self, optimiser: torch.optim.Optimizer) -> None:
        settings = self._course.recipe.optimiser
        for group in optimiser.param_groups:
            group["lr"] = group["full_rate"] * rate_factor(settings, self.share_done)
        if settings.clip:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), settings.clip)

    def on_train_batch_end(self, _: Any, batch: list[Tensor], index: int) -> None:
        if self.kept is not self.network:
            follow(self.kept, self.network, steps=self.position.samples // len(batch[0]))
        checks = self._course.recipe.budget.checks
        before = self.share_done
        self.position.samples += len(batch[0])
        self.position.seconds = time.monotonic() - self._began
        self.examples.share_done.fill_(self.share_done)
        since_check = self.position.samples - max((c.samples for c in self.position.history), default=0)
        # On a short budget, checks would otherwise take more time than the training between them.
        is_worth_it = since_check >= 2 * len(self._course.val)
        is_due = self.share_done >= 1 or (
            is_worth_it and int(self.share_done * checks) > int(before * checks)
        )
        if is_due:
            self._check()
        self.trainer.should_stop = self.share_done >= 1
        if is_due or time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self._save()
        history = self.position.history
        state = f"validation Dice {history[-1].val_dice:.3f}" if history else f"loss {self._losses[-1]:.3f}"
        self._report(f"Training ({state})", min(self.share_done, 1), 1)

    def _check(self) -> None:
        val_loss, dice, false_alarms = validate(self.kept, self.objective, self._course.val, self.device)
        position = self.position
        position.seconds = time.monotonic() - self._began
        check = Check(
            samples=position.samples,
            seconds=position.seconds,
            train_loss=sum(self._losses) / len(self._losses) if self._losses else None,
            val_loss=val_loss,
            val_dice=dice,
            false_alarm_rate=false_alarms,
        )
        position.history.append(check)
        if position.kept(self._course.recipe.budget) is check:
            self.best = {name: value.cpu().clone() for name, value in self.kept.state_dict().items()}
        self._losses = []

    def _save(self) -> None:
        groups = {
            "network": self.network.state_dict(),
            "average": {} if self.kept is self.network else self.kept.state_dict(),
            "best": self.best,
            "optimiser": checkpoint.optimiser_tensors(self._optimiser),
            "examples": {"difficulty": self.examples.difficulty},
        }
        checkpoint.save_checkpoint(self._course.checkpoint, self.position, groups)
        self._saved_at = time.monotonic()

    def _restore(self) -> None:
        self.position, groups = checkpoint.load_checkpoint(self._course.checkpoint)
        self.network.load_state_dict(groups["network"])
        self.kept.load_state_dict(groups.get("average", groups["network"]))
        self.best, self._moments = groups.get("best", {}), groups.get("optimiser", {})
        self.examples.difficulty.copy_(groups["examples"]["difficulty"])
        self.examples.start = self.position.samples
