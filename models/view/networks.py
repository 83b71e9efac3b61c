"""The two networks. Each takes N x H x W x 3 8-bit pictures."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

_ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"


def _normalised(pictures: Tensor) -> Tensor:
    return (pictures.permute(0, 3, 1, 2).float() - 115) / 58


def _conv(before: int, after: int, side: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    padding = dilation * (side - stride + 1) // 2
    conv = nn.Conv2d(before, after, side, stride, padding, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


def _doubled(planes: Tensor) -> Tensor:
    return functional.interpolate(planes, scale_factor=2.0)


class TextNetwork(nn.Module):
    """The log-odds that a line of text touches each cell of 8 pixels. Sides are multiples of 16."""

    def __init__(self) -> None:
        super().__init__()
        self.strokes = nn.Sequential(_conv(3, 32, 6, 4), _conv(32, 32), _conv(32, 48, 3, 2))
        self.words = nn.Sequential(_conv(48, 64, 3, 2), _conv(64, 64), _conv(64, 48))
        self.head = nn.Sequential(_conv(48, 32), nn.Conv2d(32, 1, 1))
        nn.init.constant_(self.head[-1].bias, -2)

    def forward(self, pictures: Tensor) -> Tensor:
        strokes = self.strokes(_normalised(pictures))
        return self.head(strokes + _doubled(self.words(strokes)))


class LayoutNetwork(nn.Module):
    """The log-odds of the view in each cell of 4 pixels; and of outside, then clear, blurred and wall.

    Sides are multiples of 32.
    """

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        encoder = timm.create_model(_ENCODER, pretrained=pretrained)
        self.stem = nn.Sequential(encoder.conv_stem, encoder.bn1)
        self.stages = encoder.blocks[:4]
        self.lateral = nn.ModuleList(_conv(width, 16, 1) for width in (32, 64, 96, 128))
        self.merge = nn.ModuleList(_conv(16, 16) for _ in range(3))
        self.view = nn.Conv2d(16, 1, 1)
        self.features = _conv(128, 192, 1)
        self.scene = nn.Linear(192, 4)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        planes, levels = self.stem(_normalised(pictures)), []
        for stage in self.stages:
            planes = stage(planes)
            levels.append(planes)
        merged = self.lateral[3](planes)
        for level in (2, 1, 0):
            merged = self.merge[level](self.lateral[level](levels[level]) + _doubled(merged))
        return self.view(merged), self.scene(torch.mean(self.features(planes), (2, 3)))
