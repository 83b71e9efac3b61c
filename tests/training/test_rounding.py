import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from mucosa.training.export import export_onnx
from mucosa.training.networks import Network
from mucosa.training.rounding import round_convolutions

STEPS = 8


def test_weights_land_on_the_grid_and_their_errors_cancel(tmp_path):
    torch.manual_seed(0)
    network = Network(nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(8, 8, 3, padding=1, groups=8)))
    coarse = np.random.default_rng(0).integers(0, 255, (4, 4, 4, 3), np.uint8)
    pictures = coarse.repeat(8, axis=1).repeat(8, axis=2)  # Neighbours are alike, as in real pictures.
    export_onnx(network, tmp_path / "model.onnx", pictures)
    model = onnx.load(tmp_path / "model.onnx")
    round_convolutions(model, pictures, STEPS)
    rounded = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in model.graph.initializer}

    nearest = {}
    for name in ("body.0.weight", "body.1.weight"):
        exact = network.get_parameter(name).detach()
        step = exact.abs().amax((1, 2, 3), keepdim=True) / STEPS
        nearest[name] = (exact / step).round() * step
        assert torch.allclose(rounded[name] / step, (rounded[name] / step).round(), atol=1e-4)
        assert torch.equal(rounded[name].abs().amax((1, 2, 3)), exact.abs().amax((1, 2, 3)))

    def error(weights):
        batch = torch.tensor(pictures)
        changed = torch.func.functional_call(network, {name: weights[name] for name in nearest}, batch)
        return (changed - network(batch)).abs().mean()

    assert error(rounded) < 0.7 * error(nearest)
