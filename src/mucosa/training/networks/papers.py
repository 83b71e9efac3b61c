"""The papers' networks: Yan et al.'s seven architectures on any timm encoder, and Ju et al.'s three."""

from pathlib import Path

from torch import nn

from mucosa.core.errors import MucosaError
from mucosa.training.networks.architectures import YAN_ARCHITECTURES
from mucosa.training.networks.encoders import freeze_stages, timm_options
from mucosa.training.networks.ju import ClassicUNet, DeepLabV3, FullyConvolutional
from mucosa.training.recipe import NetworkSpec

_JU_NETWORKS: dict[str, type[nn.Module]] = {"ju-deeplabv3": DeepLabV3, "ju-fcn": FullyConvolutional}
_STRIDE = 32
_SMALLEST_FOR_PAN = 128
"""Its pyramid halves the stride-16 features three more times."""


def build(spec: NetworkSpec, classes: int, size: int, encoder_weights: Path | None) -> nn.Module:
    name = spec.architecture
    if name == "ju-unet":
        return ClassicUNet(classes)
    if name not in YAN_ARCHITECTURES | _JU_NETWORKS:
        known = ", ".join(["light", "dinov2", *YAN_ARCHITECTURES, *_JU_NETWORKS, "ju-unet"])
        raise MucosaError(f"Unknown architecture {name!r}; choose from {known}.")
    smallest = _SMALLEST_FOR_PAN if name == "pan" else _STRIDE
    if size % _STRIDE or size < smallest:
        raise MucosaError(f"{name} needs an input size of {smallest} or more that divides by 32, not {size}.")
    try:
        if name in _JU_NETWORKS:
            network = _JU_NETWORKS[name](spec, classes, encoder_weights)
            freeze_stages(network.encoder, spec.frozen_stages)
            return network
        return _build_with_smp(spec, classes, encoder_weights)
    except (TypeError, ValueError, AssertionError) as error:  # How timm and smp refuse a pairing.
        raise MucosaError(f"{name} cannot be built on the encoder {spec.encoder} ({error}).") from error


def _build_with_smp(spec: NetworkSpec, classes: int, encoder_weights: Path | None) -> nn.Module:
    from segmentation_models_pytorch import create_model

    options = timm_options(spec, encoder_weights)
    # smp reads False as "pretrained" too; only None starts from random weights.
    pretrained = options.pop("pretrained") or None
    network = create_model(spec.architecture, f"tu-{spec.encoder}", pretrained, classes=classes, **options)
    freeze_stages(network.encoder.model, spec.frozen_stages)
    return network
