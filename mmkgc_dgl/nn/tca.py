"""Triple co-attention."""

import math

import torch
from torch import Tensor, nn

from mmkgc_dgl.nn.linear import Linear
from mmkgc_dgl.ops import triple_attention
from mmkgc_dgl.ops.checks import check_shapes


class TCA(nn.Module):
    """Multi-head triple co-attention of two vectors (CamE, Eq. 1 to 8), in time linear in `width`.

    Args:
        width: Of both inputs and both outputs.
        heads: Head `i`, from 1, runs at the temperature `tau * interval * i`.
        interval: See `heads`.
        temperature: The starting `tau`. Its logarithm is learned, so it never reaches zero.
        residual: Add each input to its output. The paper does not.
    """

    def __init__(
        self,
        width: int,
        heads: int = 2,
        interval: float = 5.0,
        temperature: float = 1.0,
        residual: bool = False,
    ) -> None:
        super().__init__()
        if min(width, heads, interval, temperature) <= 0:
            raise ValueError("width, heads, interval and temperature must be positive")
        self.width, self.heads, self.interval, self.residual = width, heads, interval, residual
        spread = width**-0.5  # Xavier, for each square block
        self.x_gates, self.y_gates = (Linear(width, heads * 2 * width, spread=spread) for _ in "xy")
        self.x_merge, self.y_merge = (Linear(heads * width, width) for _ in "xy")
        self.log_temperature = nn.Parameter(torch.tensor(math.log(temperature)))

    def scales(self) -> Tensor:
        """[heads]: the inverse temperatures."""
        tau = self.log_temperature.exp()
        steps = torch.arange(1, self.heads + 1, device=tau.device, dtype=tau.dtype)
        return (tau * self.interval * steps).reciprocal()

    def forward(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Two [batch, width] to two [batch, width]."""
        check_shapes(x=(x, f"batch {self.width}"), y=(y, f"batch {self.width}"))
        gates = (self.heads, 2, self.width)
        x_logits, y_logits = (
            self.x_gates(x).unflatten(1, gates),
            self.y_gates(y).unflatten(1, gates),
        )
        x_heads, y_heads = triple_attention(x, y, x_logits, y_logits, self.scales())
        new_x, new_y = self.x_merge(x_heads.flatten(1)), self.y_merge(y_heads.flatten(1))
        return (new_x + x, new_y + y) if self.residual else (new_x, new_y)
