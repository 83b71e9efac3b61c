"""The state of an unfinished training, in one safetensors file: nothing is ever unpickled."""

from pathlib import Path

import torch
from pydantic import BaseModel
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from mucosa.core.files import atomic_path
from mucosa.training.networks.network import read_tensors
from mucosa.training.recipe import Budget
from mucosa.training.run import Validation

Tensors = dict[str, Tensor]


class Position(BaseModel):
    """How far a training has come."""

    samples: int = 0
    seconds: float = 0.0
    history: list[Validation] = []

    def kept(self, budget: Budget) -> Validation:
        """The validation whose weights become the model."""
        if budget.keep == "last":
            return self.history[-1]
        return max(reversed(self.history), key=lambda validation: validation.merit)


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str] | None = None) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(
            save({name: value.cpu().contiguous() for name, value in tensors.items()}, metadata)
        )


def save_checkpoint(path: Path, position: Position, groups: dict[str, Tensors]) -> None:
    tensors = {f"{group}/{name}": value for group, values in groups.items() for name, value in values.items()}
    write_tensors(path, tensors, {"position": position.model_dump_json()})


def load_checkpoint(path: Path) -> tuple[Position, dict[str, Tensors]]:
    groups: dict[str, Tensors] = {}
    for key, value in read_tensors(path).items():
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = value.clone()  # Lets go of the file, which Windows would lock.
    with safe_open(path, "pt") as file:
        return Position.model_validate_json(file.metadata()["position"]), groups


def optimiser_tensors(optimiser: torch.optim.Optimizer) -> Tensors:
    state = optimiser.state_dict()["state"]
    return {f"{index}/{name}": value for index, values in state.items() for name, value in values.items()}


def restore_optimiser(optimiser: torch.optim.Optimizer, tensors: Tensors) -> None:
    state: dict[int, Tensors] = {}
    for key, value in tensors.items():
        number, name = key.split("/")
        state.setdefault(int(number), {})[name] = value
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for index, values in state.items():
        for name in values.keys() - {"step"}:
            # The fused optimiser takes for granted that moments are laid out in memory like their weights.
            values[name] = torch.empty_like(parameters[index]).copy_(values[name])
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
