"""Pretrained timm encoders, from the model hub or from a local file."""

import logging
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import safe_open
from torch import nn

from mucosa.core.errors import InputError, MucosaError
from mucosa.training.recipe import NetworkSpec

# timm warns about the classifier weights that an encoder has no use for.
logging.getLogger("timm").setLevel(logging.ERROR)


def timm_options(spec: NetworkSpec, weights: Path | None) -> dict[str, Any]:
    """The arguments that tell `timm.create_model` where an encoder's weights come from."""
    if not timm.is_model(spec.encoder):
        raise MucosaError(f"{spec.encoder!r} is not an encoder that timm knows.")
    if weights is None:
        return {"pretrained": spec.pretrained}
    if weights.suffix != ".safetensors" or not weights.is_file():
        raise InputError(weights, "encoder weights must be a .safetensors file")
    # timm loads an encoder leniently: given another network's file, it would stay random without a word.
    with torch.device("meta"):
        expected = dict(timm.create_model(spec.encoder, num_classes=0).named_parameters())
    with safe_open(weights, "pt") as file:
        if not expected.keys() <= set(file.keys()):
            raise InputError(weights, f"does not hold weights of {spec.encoder}")
    return {"pretrained": True, "pretrained_cfg_overlay": {"file": str(weights)}}


def create_encoder(spec: NetworkSpec, weights: Path | None, **options: Any) -> nn.Module:
    return timm.create_model(spec.encoder, **timm_options(spec, weights), **options)


def freeze_stages(encoder: nn.Module, stages: int) -> None:
    if not stages:
        return
    last = encoder.feature_info.module_name()[:stages][-1]
    for name, module in encoder.named_modules():
        for parameter in module.parameters(recurse=False):
            parameter.requires_grad_(False)
        # timm flattens nested stages into names with underscores.
        if name.replace("_", ".") == last.replace("_", "."):
            module.requires_grad_(False)
            return
