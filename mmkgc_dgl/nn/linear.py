"""The linear layer that the models are built from."""

import torch
from torch import Tensor, nn

from mmkgc_dgl.ops.linear import linear


class Linear(nn.Module):
    """A linear layer on the faster of torch's matrix products.

    Args:
        inputs: The input's width.
        outputs: The output's width.
        bias: Whether it has one.
        spread: Of the normal weights that it starts with; by default Xavier's, as in CamE.
    """

    def __init__(
        self, inputs: int, outputs: int, bias: bool = False, spread: float | None = None
    ) -> None:
        super().__init__()
        spread = spread or (2 / (inputs + outputs)) ** 0.5
        self.weight = nn.Parameter(torch.empty(outputs, inputs).normal_(std=spread))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        """[batch, inputs] to [batch, outputs]."""
        return linear(x, self.weight, self.bias)
