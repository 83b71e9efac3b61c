"""From trained weights to the two ONNX graphs that are installed."""

from pathlib import Path

import numpy as np
import torch
from networks import LayoutNetwork, TextNetwork
from safetensors.torch import load_file
from torch import Tensor, nn

from mucosa.media.view.networks import BUNDLED
from mucosa.phantoms.polyp import PolypPhantom
from mucosa.training.graphs.conversion import store_in_8_bits


class _OneOutput(nn.Module):
    """The scene's four logits follow the view's plane, each as a plane of its own."""

    def __init__(self, network: LayoutNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> Tensor:
        view, scene = self.network(pictures)
        return torch.cat([view, scene[:, :, None, None] + 0 * view], 1)


def bundle(work: Path) -> None:
    layout, text = LayoutNetwork(pretrained=False), TextNetwork()
    picture = np.ascontiguousarray(PolypPhantom().render(0).frame.rgb[:384:3, :480:3])
    BUNDLED.mkdir(exist_ok=True)
    for name, network, graph in (("layout", layout, _OneOutput(layout)), ("text", text, text)):
        network.load_state_dict(load_file(work / f"{name}.safetensors"))
        torch.onnx.export(
            graph.eval(), (torch.tensor(picture)[None],), BUNDLED / f"{name}.onnx", input_names=["pictures"],
            dynamic_axes={"pictures": {1: "height", 2: "width"}}, opset_version=17, dynamo=False,
        )  # fmt: skip
    store_in_8_bits(BUNDLED / "layout.onnx", [picture])
