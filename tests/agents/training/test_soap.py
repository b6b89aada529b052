"""The optimiser, against Adam."""

import copy

import torch

from rummy_agents.training.ppo.soap import MOST_INPUTS, Soap


def fitted(make, inputs, steps):
    """A linear layer that learns the difference of its first two inputs, and its last error."""
    torch.manual_seed(0)
    layer = torch.nn.Linear(inputs.shape[1], 1)
    optimizer = make(layer.parameters(), 0.1, (0.75, 0.99), 1e-5)
    for _ in range(steps):
        optimizer.zero_grad()
        error = (layer(inputs)[:, 0] - 3 * (inputs[:, 0] - inputs[:, 1])).square().mean()
        error.backward()
        optimizer.step()
    return layer, error.item(), optimizer


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(shape[-1]))


def test_a_layer_too_wide_to_rotate_gets_adam():
    inputs = noise(16, MOST_INPUTS + 1)
    ours, adams = (fitted(make, inputs, 5)[0] for make in (Soap, torch.optim.Adam))
    assert all(
        map(torch.allclose, ours.parameters(), adams.parameters(), (1e-3, 1e-3), (1e-5,) * 2)
    )


def test_it_learns_what_sets_correlated_inputs_apart_sooner_than_adam():
    inputs = noise(256, 1) + 0.05 * noise(256, 8)
    assert fitted(Soap, inputs, 60)[1] < fitted(torch.optim.Adam, inputs, 60)[1] / 5


def test_the_weight_of_an_input_that_is_always_zero_does_not_move():
    inputs = noise(64, 8) * torch.tensor([1, 1, 0, 1, 1, 0, 1, 1])
    moved = fitted(Soap, inputs, 50)[0].weight != fitted(Soap, inputs, 1)[0].weight
    assert moved[0].tolist() == inputs.any(dim=0).tolist()


def test_a_restored_optimiser_takes_the_same_steps():
    layer, _, optimizer = fitted(Soap, noise(64, 8), 15)
    twin = copy.deepcopy(layer)
    restored = Soap(twin.parameters())
    restored.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    for each, stepper in [(layer, optimizer), (twin, restored)] * 10:
        stepper.zero_grad()
        each(noise(64, 8)).square().mean().backward()
        stepper.step()
    assert torch.equal(layer.weight, twin.weight)
