"""Replays a training step as one CUDA graph, so that its hundreds of launches cost one."""

from collections.abc import Callable

import torch
from torch import Tensor

# Eager steps before the capture, in which cuDNN picks its kernels and cuBLAS its workspace.
_WARM_UP_STEPS = 3


class GraphedStep:
    """Wraps `step(batch) -> loss`, which has fixed shapes and never waits for the device.

    Every call takes exactly one step. The loss that it returns is overwritten by the next call.
    """

    def __init__(self, step: Callable[[Tensor], Tensor]) -> None:
        self._step, self._calls = step, 0
        self._captured: tuple[torch.cuda.CUDAGraph, Tensor, Tensor] | None = None
        self._stream: torch.cuda.Stream | None = None

    def __call__(self, batch: Tensor) -> Tensor:
        """Take one step on `batch`."""
        with torch.cuda.device(batch.device):
            self._calls += 1
            if self._calls <= _WARM_UP_STEPS:
                return self._warm_up(batch)
            self._captured = self._captured or self._capture(batch.clone())
            graph, static_batch, loss = self._captured
            static_batch.copy_(batch)
            graph.replay()
            return loss

    def _warm_up(self, batch: Tensor) -> Tensor:
        self._stream = self._stream or torch.cuda.Stream()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            loss = self._step(batch)
        torch.cuda.current_stream().wait_stream(self._stream)
        return loss

    def _capture(self, batch: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor]:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self._stream):
            loss = self._step(batch)
        return graph, batch, loss
