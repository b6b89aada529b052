"""The optimiser: Adam, run in the principal axes of each layer's inputs.

A hand's features are strongly correlated: distance, outs and points rise and fall together. Adam
soon learns what they share, and is slow to learn how they differ. So each weight matrix's gradient
is first rotated to the eigenvectors of its running covariance. This is the one-sided form of SOAP
(Vyas et al., arXiv 2409.11321). Rotating the outputs' side too learned less here.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOST_INPUTS = 1024  # a wider layer gets plain Adam, since its eigenvectors would take too long
STEPS_BETWEEN_ROTATIONS = 10
SETTLED_AFTER = 2500  # steps; from then on the axes change slowly, and are found a tenth as often
COVARIANCE_DECAY = 0.9


class Soap(torch.optim.Optimizer):
    """It takes Adam's arguments."""

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.75, 0.99),
        eps: float = 1e-5,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            if parameters := [each for each in group["params"] if each.grad is not None]:
                self._step_group(parameters, group)

    def _step_group(self, parameters: list[Tensor], group: dict[str, Any]) -> None:
        beta1, beta2 = group["betas"]
        gradients = [self._rotated_gradient(each) for each in parameters]
        states = [self.state[each] for each in parameters]
        means, squares = ([state[key] for state in states] for key in ("exp_avg", "exp_avg_sq"))
        # One call for all layers: they are so small that the time goes by the number of calls.
        torch._foreach_lerp_(means, gradients, 1 - beta1)
        torch._foreach_lerp_(squares, torch._foreach_mul(gradients, gradients), 1 - beta2)
        scales = torch._foreach_sqrt(
            torch._foreach_div(squares, [1 - beta2 ** state["step"].item() for state in states])
        )
        torch._foreach_add_(scales, group["eps"])
        updates = torch._foreach_div(means, scales)
        for parameter, state, update in zip(parameters, states, updates, strict=True):
            if "axes" in state:
                # Rotation must not move the weights of an input that has always been 0.
                update = (update @ state["axes"].T).mul_(state["covariance"].diagonal() > 0)
            parameter.sub_(update, alpha=group["lr"] / (1 - beta1 ** state["step"].item()))

    def _rotated_gradient(self, parameter: Tensor) -> Tensor:
        state, gradient = self.state[parameter], parameter.grad
        assert gradient is not None
        if not state:
            state["step"] = torch.zeros((), dtype=torch.int64)
            state["exp_avg"], state["exp_avg_sq"] = gradient * 0, gradient * 0
            if gradient.ndim == 2 and (inputs := gradient.shape[1]) <= MOST_INPUTS:
                state["axes"] = torch.eye(inputs).to(gradient)
                state["covariance"] = torch.zeros_like(state["axes"])
        step = int(state["step"].add_(1))
        if "axes" not in state:
            return gradient
        state["covariance"].addmm_(gradient.T, gradient, beta=COVARIANCE_DECAY)
        interval = STEPS_BETWEEN_ROTATIONS * (10 if step > SETTLED_AFTER else 1)
        if step in (1, 2, 4, 8) or step % interval == 0:
            _rotate(state)
        rotated: Tensor = gradient @ state["axes"]
        return rotated


def _rotate(state: dict[str, Tensor]) -> None:
    """Find the axes anew, and carry Adam's moments over to them."""
    # A diverged run must reach the trainer's own message, and not fail here.
    covariance = state["covariance"].cpu().double().nan_to_num(0, 0, 0)
    axes = torch.linalg.eigh(covariance).eigenvectors.to(state["axes"]).contiguous()
    turn = state["axes"].T @ axes
    state["exp_avg"] = state["exp_avg"] @ turn
    state["exp_avg_sq"] = state["exp_avg_sq"] @ turn.square()
    state["axes"] = axes
