"""The accurate network: a DINOv2 vision transformer under a small convolutional head."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate

from mucosa.training.networks.encoders import create_encoder
from mucosa.training.networks.light import conv_block
from mucosa.training.recipe import NetworkSpec


class _ConvLinear(nn.Linear):
    """A linear layer run as a 1 x 1 convolution on the CPU: oneDNN is 1.6x as fast as MKL on AMD cores."""

    def forward(self, tokens: Tensor) -> Tensor:
        if tokens.is_cuda or torch.onnx.is_in_onnx_export():
            return super().forward(tokens)
        planes = tokens.unsqueeze(2).permute(0, 3, 1, 2)
        return conv2d(planes, self.weight[:, :, None, None], self.bias).permute(0, 2, 3, 1).squeeze(2)


class Dinov2Network(nn.Module):
    """Reads three blocks, and the pixels themselves for edges. Logits come at four to a patch's side."""

    def __init__(self, spec: NetworkSpec, classes: int, size: int, encoder_weights: Path | None) -> None:
        super().__init__()
        self.encoder = create_encoder(spec, encoder_weights, img_size=size)
        for module in self.encoder.blocks.modules():
            if isinstance(module, nn.Linear):
                module.__class__ = _ConvLinear
        depth = len(self.encoder.blocks)
        self._read = [depth // 2 - 1, 3 * depth // 4 - 1, depth - 1]
        if spec.frozen_stages:
            self.encoder.requires_grad_(False)
            self.encoder.blocks[spec.frozen_stages :].requires_grad_(True)
        half_patch = self.encoder.patch_embed.patch_size[0] // 2
        self.fuse = nn.Sequential(conv_block(3 * self.encoder.embed_dim, 128, 1), conv_block(128, 64, 3))
        self.detail = nn.Sequential(nn.Conv2d(3, 24, half_patch, stride=half_patch), nn.ReLU())
        self.refine = nn.Sequential(conv_block(64 + 24, 48, 3), conv_block(48, 48, 3))
        self.classifier = nn.Conv2d(48, 4 * classes, 1)
        self.unfold = nn.PixelShuffle(2)

    def forward(self, pictures: Tensor) -> Tensor:
        patches = interpolate(self.fuse(self._features(pictures)), scale_factor=2, mode="bilinear")
        return self.unfold(self.classifier(self.refine(torch.cat([patches, self.detail(pictures)], 1))))

    def _features(self, pictures: Tensor) -> Tensor:
        """Written out because timm's resizing of the positions cannot be exported for any size of picture."""
        encoder, read = self.encoder, []
        patches = encoder.patch_embed.proj(pictures)
        first, positions = encoder.pos_embed[:, :1], encoder.pos_embed[:, 1:].transpose(1, 2)
        positions = positions.reshape(1, encoder.embed_dim, *encoder.patch_embed.grid_size)
        placed = patches + interpolate(positions, patches.shape[2:], mode="bicubic")
        start = (encoder.cls_token + first).expand(len(pictures), -1, -1)
        tokens = torch.cat([start, placed.flatten(2).transpose(1, 2)], 1)
        for number, block in enumerate(encoder.blocks):
            # In 16 bits on a CPU, two plain matrix products are three times as fast as the fused kernel.
            block.attn.fused_attn = not torch.is_autocast_enabled("cpu")
            tokens = block(tokens)
            if number in self._read:
                read.append(encoder.norm(tokens)[:, 1:])
        return torch.cat(read, 2).reshape(len(pictures), *patches.shape[2:], -1).permute(0, 3, 1, 2)
