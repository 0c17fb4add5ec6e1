"""CamE's multimodal TCA fusion (MMF)."""

from collections.abc import Callable, Sequence
from itertools import combinations

import torch
from torch import Tensor, nn

from mmkgc_dgl.nn.linear import Linear
from mmkgc_dgl.nn.tca import TCA
from mmkgc_dgl.ops import exchange


class MultimodalFusion(nn.Module):
    """Fuses two or more vectors into one (CamE, Eq. 9 to 13).

    Every pair goes through TCA, the exchange and a low-rank bilinear map, and the results are
    multiplied. A pair with an absent side drops out of the product.

    Args:
        width: Of every input and of the output.
        modalities: The number of inputs.
        threshold: Of the exchange, or None for no exchange.
        attention: Builds a pair's TCA, given the width.
    """

    def __init__(
        self,
        width: int,
        modalities: int,
        threshold: float | None = -0.5,
        attention: Callable[[int], nn.Module] = TCA,
    ) -> None:
        super().__init__()
        if modalities < 2:
            raise ValueError("fusion needs at least two modalities")
        self.modalities, self.threshold = modalities, threshold
        self.pairs = list(combinations(range(modalities), 2))
        self.attentions = nn.ModuleList(attention(width) for _ in self.pairs)
        self.left = nn.ModuleList(Linear(width, width) for _ in self.pairs)
        self.right = nn.ModuleList(Linear(width, width) for _ in self.pairs)
        self.pool = Linear(width, width, bias=True)

    def forward(self, vectors: Sequence[Tensor], present: Tensor | None = None) -> Tensor:
        """A [batch, width] per modality, and a bool [batch, modalities], to [batch, width]."""
        if len(vectors) != self.modalities:
            raise ValueError(f"expected {self.modalities} modalities, got {len(vectors)}")
        fused = torch.ones_like(vectors[0])
        for index, (first, second) in enumerate(self.pairs):
            x, y = self.attentions[index](vectors[first], vectors[second])
            if self.threshold is not None:
                x, y = exchange(x, y, self.threshold)
            factor = self.pool(self.left[index](x).sigmoid() * self.right[index](y).sigmoid())
            if present is not None:
                factor = factor.where((present[:, first] & present[:, second]).unsqueeze(1), 1.0)
            fused = fused * factor
        return fused
