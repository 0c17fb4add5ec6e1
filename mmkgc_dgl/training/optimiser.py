"""Torch's fused Adam or Adagrad, applied during the backward pass where that saves memory."""

import contextlib
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adagrad import adagrad
from torch.optim.adam import adam

# From here on, a call per parameter costs a CPU less than holding every gradient at once does.
_LARGE_MODEL = 1 << 24


class Optimiser:
    """`adam` or `adagrad` with its usual constants, over a model's parameters.

    `shares` names the modules that learn at a share of the rate.

    Attributes:
        learning_rate: A 0-d tensor, so that a captured step sees it change.
    """

    def __init__(
        self, model: nn.Module, rule: str, shares: Mapping[nn.Module, float] | None = None
    ) -> None:
        self._names: dict[Tensor, str] = {
            parameter: name for name, parameter in model.named_parameters()
        }
        device = next(iter(self._names)).device
        counters = device if rule == "adam" else "cpu"  # Adagrad reads them on the host
        self.learning_rate = torch.zeros((), device=counters)
        self._rule = rule
        self._shares = dict.fromkeys(self._names, 1.0)
        for module, share in (shares or {}).items():
            self._shares |= dict.fromkeys(module.parameters(), share)
        self._means = {x: torch.zeros_like(x) for x in self._names if rule == "adam"}
        self._squares = {parameter: torch.zeros_like(parameter) for parameter in self._names}
        self._steps = {parameter: torch.zeros((), device=counters) for parameter in self._names}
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
            f"{self._names[parameter]}/{kind}": tensor
            for kind, tensors in kinds.items()
            for parameter, tensor in tensors.items()
        }

    @torch.no_grad()
    def _update(self, *parameters: Tensor) -> None:
        by_share: dict[float, dict[Tensor, Tensor]] = {}
        for parameter in parameters:
            if parameter.grad is not None:
                by_share.setdefault(self._shares[parameter], {})[parameter] = parameter.grad
                parameter.grad = None
        for share, grads in by_share.items():
            (self._adam if self._rule == "adam" else self._adagrad)(
                grads, share * self.learning_rate
            )

    def _adam(self, grads: dict[Tensor, Tensor], rate: Tensor) -> None:
        adam(
            list(grads),
            list(grads.values()),
            exp_avgs=[self._means[x] for x in grads],
            exp_avg_sqs=[self._squares[x] for x in grads],
            max_exp_avg_sqs=[],
            state_steps=[self._steps[x] for x in grads],
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
            fused=True,
        )

    def _adagrad(self, grads: dict[Tensor, Tensor], rate: Tensor) -> None:
        adagrad(
            list(grads),
            list(grads.values()),
            state_sums=[self._squares[x] for x in grads],
            state_steps=[self._steps[x] for x in grads],
            lr=rate.item(),
            lr_decay=0.0,
            eps=1e-10,
            weight_decay=0.0,
            maximize=False,
            fused=all(x.is_cpu for x in grads),
        )
