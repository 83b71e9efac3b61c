import pytest
import torch

from mucosa.training import checkpoint
from mucosa.training.muon import Muon, orthogonalised


@pytest.mark.parametrize("shape", [(24, 80), (80, 24)])
def test_every_direction_gets_a_step_of_about_one_size(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    steps = left.T @ orthogonalised(left * torch.logspace(0, -2, 24) @ right).float() @ right.T
    assert (steps.diagonal() > 0.6).all() and (steps.diagonal() < 1.3).all()


def learner():
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Conv2d(16, 32, 3), torch.nn.ReLU(), torch.nn.Conv2d(32, 2, 1))
    layers.to(memory_format=torch.channels_last)
    return layers, Muon(layers.parameters(), lr=0.01, fused=True)


def learn(layers, optimiser, steps):
    pictures = torch.randn(8, 16, 3, 3, generator=torch.Generator().manual_seed(1))
    for _ in range(steps):
        loss = (layers(pictures) - pictures[:, :2, :1, :1]).square().mean()
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return loss.item()


def test_it_learns_and_goes_on_alike_from_a_checkpoint():
    (layers, optimiser), (resumed, restored) = learner(), learner()
    first = learn(layers, optimiser, 1)
    resumed.load_state_dict(layers.state_dict())
    checkpoint.restore_optimiser(
        restored, {k: v.clone() for k, v in checkpoint.optimiser_tensors(optimiser).items()}
    )
    last = learn(layers, optimiser, 30)
    assert last < first / 10
    assert learn(resumed, restored, 30) == last
