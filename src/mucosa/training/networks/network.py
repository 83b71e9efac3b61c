"""Building any recipe's network behind one interface: 8-bit RGB in, class logits out."""

import math
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn

from mucosa.core.errors import InputError, MucosaError
from mucosa.core.labels import LabelSet, label_key
from mucosa.runtime.card import WEIGHTS_FILE
from mucosa.runtime.store import read_card
from mucosa.training.networks.dinov2 import Dinov2Network
from mucosa.training.networks.light import LightNetwork
from mucosa.training.recipe import NetworkSpec, Recipe

_OURS = ("light", "dinov2")
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


class Network(nn.Module):
    """N x H x W x 3 uint8 to N x C x h x w logits. Normalisation is inside, so it is exported too."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.register_buffer("mean", 255 * torch.tensor(_IMAGENET_MEAN).view(1, 3, 1, 1), persistent=False)
        self.register_buffer(
            "gain", 1 / (255 * torch.tensor(_IMAGENET_STD).view(1, 3, 1, 1)), persistent=False
        )

    def forward(self, pictures: Tensor) -> Tensor:
        return self.body((pictures.permute(0, 3, 1, 2).float() - self.mean) * self.gain)

    def train(self, mode: bool = True) -> "Network":
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
                module.eval()  # A frozen stage keeps its statistics as well.
        return self


def build_network(spec: NetworkSpec, classes: int, size: int, encoder_weights: Path | None = None) -> Network:
    try:
        return Network(_build_body(spec, classes, size, encoder_weights))
    except (OSError, RuntimeError, SafetensorError) as error:
        cause = str(error).splitlines()[0]
        if encoder_weights:
            raise InputError(encoder_weights, f"does not hold weights of {spec.encoder} ({cause})") from error
        raise MucosaError(
            f"The encoder {spec.encoder} could not be loaded ({cause}). On a machine that is offline, "
            "fine-tune a bundled model with --init, or give the encoder's file with --encoder-weights."
        ) from error


def _build_body(spec: NetworkSpec, classes: int, size: int, encoder_weights: Path | None) -> nn.Module:
    if spec.architecture == "light":
        return LightNetwork(spec, classes, encoder_weights)
    if spec.architecture == "dinov2":
        return Dinov2Network(spec, classes, size, encoder_weights)
    from mucosa.training.networks.papers import build  # smp takes seconds to import.

    return build(spec, classes, size, encoder_weights)


def load_network(folder: Path, labels: LabelSet, recipe: Recipe) -> Network:
    """A stored model's weights in `recipe`'s network. For other labels, the last layer is adapted."""
    spec = recipe.network.model_copy(update={"pretrained": False})
    network = build_network(spec, len(labels), recipe.input.size)
    weights = read_tensors(folder / WEIGHTS_FILE)
    fresh = network.state_dict()
    if weights.keys() != fresh.keys():
        raise InputError(folder / WEIGHTS_FILE, "does not match the network that its card describes")
    for name in (name for name in weights if name.endswith(".pos_embed")):
        grid = [math.isqrt(fresh[name].shape[1])] * 2  # A transformer's positions follow the input's size.
        weights[name] = resample_abs_pos_embed(weights[name], grid)
    stored = read_card(folder).label_set
    if list(map(label_key, stored.names)) != list(map(label_key, labels.names)):
        for name, value in weights.items():
            is_last = ".classifier." in name
            if is_last and spec.architecture in _OURS and stored.task.has_lesions and labels.task.has_lesions:
                weights[name] = _for_other_lesions(value.float(), stored, labels)
            elif is_last or value.shape != fresh[name].shape:
                weights[name] = fresh[name]
    network.load_state_dict(weights)
    return network


def _for_other_lesions(values: Tensor, stored: LabelSet, labels: LabelSet) -> Tensor:
    """The last layer's weights or biases, such that the new classes share what it took for a lesion."""
    by_class = values.unflatten(0, (len(stored), -1))
    lesion, count = by_class[1:].mean(0), len(labels) - 1
    if values.ndim == 1:
        lesion = lesion + math.log((len(stored) - 1) / count)
    return torch.cat([by_class[0], *[lesion] * count])


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise InputError(path, f"damaged or cut off ({error})") from error
