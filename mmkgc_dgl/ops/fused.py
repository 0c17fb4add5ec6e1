"""Turns a pair of kernels and their reference into one differentiable op."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from mmkgc_dgl.ops import native
from mmkgc_dgl.ops.checks import check_dtype

Launch = Callable[..., None]
Shape = tuple[int, ...]
# A kernel's sizes, the shape of each output, and the shape in which it writes each gradient.
Layout = tuple[Shape, Shape, Sequence[Shape]]


class FusedOp:
    """An op whose backward kernel recomputes what it needs from the inputs, so only they are saved.

    Its kernels take `(*sizes, *inputs, *outputs)` and `(*sizes, *inputs, *grad_outputs, *grads)`.
    It is registered as `torch.ops.mmkgc_dgl.NAME` and `NAME_backward`.

    Args:
        name: The op's name in `csrc/kernels`.
        signature: Its schema's arguments: the differentiable tensors, then any other tensors, then
            numbers.
        differentiable: How many of them have a gradient.
        outputs: How many tensors it returns.
        layout: Checks the inputs' shapes, and returns their `Layout`.
        reference: The same op in plain torch.
        reduce: Sums gradients that the kernel writes per row down to the inputs' shapes.
    """

    def __init__(
        self,
        name: str,
        signature: str,
        differentiable: int,
        outputs: int,
        layout: Callable[..., Layout],
        reference: Callable[..., Any],
        reduce: Callable[..., tuple[Tensor, ...]] = lambda *grads: grads,
    ) -> None:
        self._name, self._differentiable, self._outputs = name, differentiable, outputs
        self._all_tensors = signature.count("Tensor")
        self._layout, self._reference, self._reduce = layout, reference, reduce

        incoming = "".join(f"Tensor grad_{index}, " for index in range(outputs))
        backward = register(
            f"{name}_backward", incoming + signature, differentiable, self._checked_backward
        )
        self._registered = register(name, signature, outputs, self._checked_forward)
        self._registered.register_autograd(
            lambda ctx, *incoming: self._gradients(backward, ctx, incoming),
            setup_context=self._save,
        )
        self._direct = {consume: self._as_autograd_function(consume) for consume in (False, True)}

    def __call__(
        self, layout: Layout, dtype: torch.dtype, *inputs: Any, consume: bool = False
    ) -> list[Tensor]:
        """Apply the op to checked inputs, in float32 or wider, and return outputs of `dtype`.

        With `consume`, the backward pass may write the first input's gradient over that input.
        """
        device = inputs[0].device
        working = torch.promote_types(dtype, torch.float32)
        tensors = [
            x if x.dtype == working else x.to(working) for x in inputs[: self._differentiable]
        ]
        arguments = (*tensors, *inputs[self._differentiable :])
        if not native.serves(device, dtype) or inputs[0].numel() == 0 or _is_transformed():
            result = self._plain(*arguments)
        elif is_plain_eager(tensors):
            result = self._direct[consume](*arguments, layout)
        else:
            result = self._registered(*arguments)
        return [x if x.dtype == dtype else x.to(dtype) for x in _as_tuple(result)]

    def _plain(self, *inputs: Any) -> Any:
        with _without_autocast(inputs[0].device):
            return self._reference(*inputs)

    def _plain_backward(self, *arguments: Any) -> Any:
        """Gradients that can be differentiated in turn, as the kernel's cannot."""
        incoming, inputs = arguments[: self._outputs], arguments[self._outputs :]
        tensors, rest = inputs[: self._differentiable], inputs[self._differentiable :]
        pull_back = torch.func.vjp(lambda *x: _as_tuple(self._plain(*x, *rest)), *tensors)[1]
        return pull_back(incoming)

    def _checked_forward(self, launch: Launch, *inputs: Any) -> Any:
        layout = self._layout(*inputs)
        check_dtype(torch.float32, *inputs[: self._differentiable])
        return self._forward(launch, layout, *inputs)

    def _checked_backward(self, launch: Launch, *arguments: Any) -> Any:
        layout = self._layout(*arguments[self._outputs :])
        check_dtype(torch.float32, *arguments[: self._outputs + self._differentiable])
        if any(grad.shape != layout[1] for grad in arguments[: self._outputs]):
            raise ValueError(f"the incoming gradients must have shape {list(layout[1])}")
        return self._backward(launch, layout, False, *arguments)

    def _forward(self, launch: Launch, layout: Layout, *inputs: Any) -> Any:
        sizes, shape, _ = layout
        outputs = tuple(inputs[0].new_empty(shape) for _ in range(self._outputs))
        launch(f"{self._name}_forward", inputs[0].device, *sizes, *inputs, *outputs)
        return outputs if self._outputs > 1 else outputs[0]

    def _backward(self, launch: Launch, layout: Layout, consume: bool, *arguments: Any) -> Any:
        incoming, inputs = arguments[: self._outputs], arguments[self._outputs :]
        sizes, _, grad_shapes = layout
        grads = []
        if consume and inputs[0].is_contiguous():
            grads.append(inputs[0].detach())
            torch.autograd.graph.increment_version(inputs[0])  # so that any later use raises
        grads += [inputs[0].new_empty(grad_shape) for grad_shape in grad_shapes[len(grads) :]]
        launch(f"{self._name}_backward", inputs[0].device, *sizes, *inputs, *incoming, *grads)
        return self._reduce(*grads) if len(grads) > 1 else grads[0]

    def _save(self, ctx: Any, inputs: tuple[Any, ...], output: Any = None) -> None:
        ctx.save_for_backward(*inputs[: self._all_tensors])
        ctx.numbers = inputs[self._all_tensors :]

    def _gradients(
        self, backward: Callable[..., Any], ctx: Any, incoming: tuple[Tensor, ...]
    ) -> tuple[Tensor | None, ...]:
        inputs = (*ctx.saved_tensors, *ctx.numbers)
        chosen = self._plain_backward if torch.is_grad_enabled() else backward
        grads = _as_tuple(chosen(*incoming, *inputs))
        return *grads, *[None] * (len(inputs) - self._differentiable)

    def _as_autograd_function(self, consume: bool) -> Callable[..., Any]:
        """The same op without the dispatcher and its checks, which outlast a small kernel."""

        def forward(ctx: Any, *arguments: Any) -> Any:
            inputs, ctx.layout = arguments[:-1], arguments[-1]
            self._save(ctx, inputs)
            return self._forward(native.launch, ctx.layout, *inputs)

        def backward(ctx: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
            kernel = partial(self._backward, native.launch, ctx.layout, consume)
            return *self._gradients(kernel, ctx, incoming), None

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        function: Any = type(self._name, (torch.autograd.Function,), methods)
        return function.apply


def _as_tuple(result: Any) -> tuple[Tensor, ...]:
    return result if isinstance(result, tuple) else (result,)


def register(name: str, signature: str, outputs: int, body: Callable[..., Any]) -> Any:
    """Make `body(launch, *arguments)` a torch op. Tracers get a launch that does nothing."""
    returns = "Tensor" if outputs == 1 else f"({', '.join(['Tensor'] * outputs)})"
    op = torch.library.custom_op(
        f"mmkgc_dgl::{name}",
        lambda *arguments: body(native.launch, *arguments),
        mutates_args=(),
        device_types=("cpu", "cuda"),
        schema=f"({signature}) -> {returns}",
    )
    op.register_fake(lambda *arguments: body(lambda *_: None, *arguments))
    return op


def _is_transformed() -> bool:
    """Whether one of `torch.func`'s transforms is running, for which the kernels have no rules."""
    return torch._C._are_functorch_transforms_active()


def is_plain_eager(tensors: list[Tensor]) -> bool:
    """False where a tracer, a transform or a tensor subclass has to see the op."""
    return not (
        torch.compiler.is_compiling()
        or _is_transformed()
        or torch._C._len_torch_dispatch_stack()
        or any(type(tensor) not in (Tensor, torch.nn.Parameter) for tensor in tensors)
    )


def _without_autocast(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    if torch.amp.is_autocast_available(device.type):
        return torch.autocast(device.type, enabled=False)
    return contextlib.nullcontext()
