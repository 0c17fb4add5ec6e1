"""Models whose score is linear in the head and in the tail."""

import torch
from torch import Tensor
from torch.nn import functional

from mmkgc_dgl.models.embedding import EmbeddingModel, complex_product
from mmkgc_dgl.models.shared_table import SharedTable


class DistMult(EmbeddingModel):
    """`sum(h * r * t)` (Yang et al., ICLR 2015)."""

    def combine(self, heads: Tensor, relations: Tensor) -> Tensor:
        """`h * r`"""
        return heads * relations


class ComplEx(EmbeddingModel):
    """`Re(sum(h * r * conj(t)))` (Trouillon et al., ICML 2016)."""

    components = 2

    def combine(self, heads: Tensor, relations: Tensor) -> Tensor:
        """`h * r`"""
        return complex_product(heads, relations)

    def penalty(
        self, table: SharedTable, heads: Tensor, relations: Tensor, tails: Tensor
    ) -> Tensor:
        """N3, and the loss of naming the relation from its two ends (Chen et al., AKBC 2021)."""
        penalty = super().penalty(table, heads, relations, tails)
        if not self.settings.relation_prediction:
            return penalty
        width = self.settings.width
        real, imaginary = table.rows(heads)[:, :width].chunk(2, dim=1)
        ends = complex_product(torch.cat([real, -imaginary], dim=1), table.rows(tails)[:, :width])
        scores = ends @ self.relations[:, :width].T
        losses = functional.cross_entropy(scores, relations, reduction="none")
        return penalty + self.settings.relation_prediction * losses


class DualE(EmbeddingModel):
    """The head times a unit dual quaternion, dotted with the tail (Cao et al., AAAI 2021)."""

    components = 8

    def combine(self, heads: Tensor, relations: Tensor) -> Tensor:
        """`(a + eb)(c + ed) = ac + e(ad + bc)`, with c of length one and d orthogonal to it."""
        (a, b), (c, d) = (x.unflatten(1, (2, 4, -1)).unbind(1) for x in (heads, relations))
        c = c * (c.square().sum(dim=1, keepdim=True) + 1e-24).rsqrt()
        d = d - (c * d).sum(dim=1, keepdim=True) * c
        return torch.cat([_hamilton(a, c), _hamilton(a, d) + _hamilton(b, c)], dim=1)


def _hamilton(p: Tensor, q: Tensor) -> Tensor:
    """The product of two [batch, 4, d] quaternions, as [batch, 4 * d]."""
    (a, b, c, d), (w, x, y, z) = p.unbind(1), q.unbind(1)
    parts = [
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    ]
    return torch.cat(parts, dim=1)
