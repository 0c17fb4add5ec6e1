"""Models that move the head, and score a tail by how close it lands."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmkgc_dgl.config import Config
from mmkgc_dgl.models.base import ModelInputs
from mmkgc_dgl.models.embedding import EmbeddingModel, complex_product


class TransE(EmbeddingModel):
    """`-|h + r - t|` (Bordes et al., NeurIPS 2013), in the norm `embedding.norm`."""

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        self.similarity = "manhattan" if self.settings.norm == 1 else "euclidean"

    def combine(self, heads: Tensor, relations: Tensor) -> Tensor:
        """`h + r`"""
        return heads + relations


class RotatE(EmbeddingModel):
    """`-|h * exp(i r) - t|` (Sun et al., ICLR 2019). Norm 1 sums the moduli, as the paper does."""

    components = 2
    relation_share = 0.5

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        self.similarity = "modulus" if self.settings.norm == 1 else "euclidean"
        nn.init.uniform_(self.relations, -1, 1)

    def combine(self, heads: Tensor, relations: Tensor) -> Tensor:
        """`relations` are angles in half turns."""
        angles = math.pi * relations
        return complex_product(heads, torch.cat([angles.cos(), angles.sin()], dim=1))

    def relation_cubes(self, relations: Tensor) -> Tensor | float:
        """A rotation has no size to penalise."""
        return 0.0


class PairRE(EmbeddingModel):
    """`-|h * r_head - t * r_tail|` in norm 1, over unit entities (Chao et al., ACL 2021)."""

    similarity = "weighted"
    relation_share = 2.0

    def candidates(self) -> Tensor:
        """[entities, width]"""
        return functional.normalize(self.entities, dim=1)

    def combine(self, heads: Tensor, relations: Tensor) -> Tensor:
        """`h * r_head`, beside `r_tail`."""
        of_head, of_tail = relations.chunk(2, dim=1)
        return torch.cat([heads * of_head, of_tail], dim=1)

    def relation_cubes(self, relations: Tensor) -> Tensor:
        """Of both vectors."""
        return relations.abs().pow(3).sum(dim=1)
