"""The real-time network: a mobile encoder under the smallest decoder that still outlines well."""

from pathlib import Path

from torch import Tensor, nn
from torch.nn.functional import interpolate

from mucosa.training.networks.encoders import create_encoder, freeze_stages
from mucosa.training.recipe import NetworkSpec

_WIDTH = 64


def conv_block(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class LightNetwork(nn.Module):
    """Features at strides 8, 16 and 32 and their global mean, summed top-down. Logits come at stride 4."""

    def __init__(self, spec: NetworkSpec, classes: int, encoder_weights: Path | None) -> None:
        super().__init__()
        self.encoder = create_encoder(spec, encoder_weights, features_only=True)
        channels = self.encoder.feature_info.channels()[-3:]
        self.lateral = nn.ModuleList(conv_block(count, _WIDTH, 1) for count in channels)
        self.context = nn.Conv2d(channels[-1], _WIDTH, 1)
        self.blend = nn.ModuleList(conv_block(_WIDTH, _WIDTH, 3) for _ in channels)
        self.classifier = nn.Conv2d(_WIDTH, 4 * classes, 1)
        self.unfold = nn.PixelShuffle(2)
        freeze_stages(self.encoder, spec.frozen_stages)

    def forward(self, pictures: Tensor) -> Tensor:
        levels = self.encoder(pictures)[-3:]
        merged = self.context(levels[-1].mean((2, 3), keepdim=True))
        for level in (2, 1, 0):
            if level < 2:
                merged = interpolate(merged, levels[level].shape[2:], mode="nearest")
            merged = self.blend[level](self.lateral[level](levels[level]) + merged)
        return self.unfold(self.classifier(merged))
