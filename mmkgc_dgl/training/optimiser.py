"""Torch's fused Adam, applied during the backward pass where that saves memory."""

import contextlib

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

# From here on, a call per parameter costs a CPU less than holding every gradient at once does.
_LARGE_MODEL = 1 << 24


class Adam:
    """Adam with its usual constants, over a model's parameters.

    Attributes:
        learning_rate: A 0-d tensor, so that a captured step sees it change.
    """

    def __init__(self, model: nn.Module) -> None:
        self._names: dict[Tensor, str] = {
            parameter: name for name, parameter in model.named_parameters()
        }
        device = next(iter(self._names)).device
        self.learning_rate = torch.zeros((), device=device)
        self._means = {parameter: torch.zeros_like(parameter) for parameter in self._names}
        self._squares = {parameter: torch.zeros_like(parameter) for parameter in self._names}
        self._steps = {parameter: torch.zeros((), device=device) for parameter in self._names}
        size = sum(parameter.numel() for parameter in self._names)
        self._steps_early = device.type == "cpu" and size >= _LARGE_MODEL

    def minimise(self, loss: Tensor) -> None:
        """Take one step down `loss`, and leave no gradient behind."""
        with contextlib.ExitStack() as hooks:
            for parameter in self._names if self._steps_early else []:
                hooks.enter_context(parameter.register_post_accumulate_grad_hook(self._update))
            loss.backward()
        self._update(*self._names)

    def state(self) -> dict[str, Tensor]:
        """The moments and step counts themselves, not copies."""
        kinds = {"mean": self._means, "square": self._squares, "step": self._steps}
        return {
            f"{name}/{kind}": tensors[parameter]
            for parameter, name in self._names.items()
            for kind, tensors in kinds.items()
        }

    @torch.no_grad()
    def _update(self, *parameters: Tensor) -> None:
        grads = {x: x.grad for x in parameters if x.grad is not None}
        adam(
            list(grads),
            list(grads.values()),
            exp_avgs=[self._means[x] for x in grads],
            exp_avg_sqs=[self._squares[x] for x in grads],
            max_exp_avg_sqs=[],
            state_steps=[self._steps[x] for x in grads],
            lr=self.learning_rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
            fused=True,
        )
        for parameter in grads:
            parameter.grad = None
