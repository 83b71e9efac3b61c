"""The three networks of Ju et al. 2022, after their Table 1. Batch normalisation in all decoders is ours."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d
from torchvision.models.segmentation.deeplabv3 import ASPP

from mucosa.training.networks.encoders import create_encoder
from mucosa.training.networks.light import conv_block
from mucosa.training.recipe import NetworkSpec


class DeepLabV3(nn.Module):
    """A pyramid at rates 6, 12 and 18, then two 3 x 3 layers with dropout. The dropout rates are ours."""

    def __init__(self, spec: NetworkSpec, classes: int, encoder_weights: Path | None) -> None:
        super().__init__()
        # The paper states no stride; 16 is the one that these rates were designed for.
        self.encoder = create_encoder(spec, encoder_weights, features_only=True, output_stride=16)
        self.pyramid = ASPP(self.encoder.feature_info.channels()[-1], [6, 12, 18], 256)
        self.decoder = nn.Sequential(
            conv_block(256, 256, 3), nn.Dropout(0.5), conv_block(256, 256, 3), nn.Dropout(0.1)
        )
        self.classifier = nn.Conv2d(256, classes, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        logits = self.classifier(self.decoder(self.pyramid(self.encoder(pictures)[-1])))
        return interpolate(logits, pictures.shape[2:], mode="bilinear")


class FullyConvolutional(nn.Module):
    """Five 3 x 3 layers of 512 down to 32 channels. That each doubles the size, and the skips, are ours."""

    _WIDTHS = (512, 512, 256, 128, 64, 32)

    def __init__(self, spec: NetworkSpec, classes: int, encoder_weights: Path | None) -> None:
        super().__init__()
        self.encoder = create_encoder(spec, encoder_weights, features_only=True)
        if self.encoder.feature_info.channels() != [64, 128, 256, 512, 512, 512]:
            raise ValueError("it needs a VGG")
        self.decoder = nn.ModuleList(
            nn.Sequential(
                nn.ConvTranspose2d(inputs, outputs, 3, stride=2, padding=1, output_padding=1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(inplace=True),
            )
            for inputs, outputs in pairwise(self._WIDTHS)
        )
        self.classifier = nn.Conv2d(self._WIDTHS[-1], classes, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        *skips, _, merged = self.encoder(pictures)
        for layer in self.decoder:
            merged = layer(merged)
            if skips:
                merged = merged + max_pool2d(skips.pop(), 2)  # As in FCN-8s, skips leave after the pooling.
        return self.classifier(merged)


class ClassicUNet(nn.Module):
    """64 to 1,024 channels, not pretrained. Padding is ours: without it 572 pixels in give 388 out."""

    _WIDTHS = (64, 128, 256, 512, 1024)

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(_two_layers(*widths) for widths in pairwise((3, *self._WIDTHS)))
        steps = list(pairwise(reversed(self._WIDTHS)))
        self.up = nn.ModuleList(
            nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(wide, narrow, 2)) for wide, narrow in steps
        )
        self.decoder = nn.ModuleList(_two_layers(wide, narrow) for wide, narrow in steps)
        self.classifier = nn.Conv2d(self._WIDTHS[0], classes, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        levels = [self.encoder[0](pictures)]
        for stage in self.encoder[1:]:
            levels.append(stage(max_pool2d(levels[-1], 2)))
        merged = levels.pop()
        for up, stage, skip in zip(self.up, self.decoder, reversed(levels), strict=True):
            # To the skip's size rather than by two: 572 does not halve evenly four times.
            merged = stage(torch.cat([skip, up(interpolate(merged, skip.shape[2:]))], dim=1))
        return self.classifier(merged)


def _two_layers(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv_block(inputs, outputs, 3), conv_block(outputs, outputs, 3))
