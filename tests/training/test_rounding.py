import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from mucosa.training.graphs.conversion import export_onnx
from mucosa.training.graphs.equalising import equalise_channels
from mucosa.training.graphs.rounding import round_convolutions, showing
from mucosa.training.networks.network import Network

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


def test_an_outsize_channel_shrinks_and_the_answer_stays(tmp_path):
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 20, 3), nn.ReLU(), nn.Conv2d(20, 20, 3, groups=20), nn.Conv2d(20, 2, 1)]
    with torch.no_grad():
        layers[0].weight[5] *= 200
    pictures = np.random.default_rng(0).integers(0, 255, (3, 16, 16, 3), np.uint8)
    export_onnx(Network(nn.Sequential(*layers)), tmp_path / "model.onnx", pictures)
    model = onnx.load(tmp_path / "model.onnx")
    inner = next(node.output[0] for node in model.graph.node if node.op_type == "Relu")

    def run():
        return showing(model, {inner}).run([inner, "logits"], {"pictures": pictures[:1]})

    before = run()
    equalise_channels(model, pictures)
    after = run()
    assert after[0].max() < before[0].max() / 50
    np.testing.assert_allclose(after[1], before[1], atol=1e-3)
