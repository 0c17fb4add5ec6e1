"""What the models that combine an entity's vector with a relation's have in common."""

from abc import abstractmethod
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn

from mmkgc_dgl.config import Config
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.models.base import LinkModel, ModelInputs, Scorer
from mmkgc_dgl.models.shared_table import SharedTable
from mmkgc_dgl.ops import Similarity


class EmbeddingModel(LinkModel):
    """A table of entities and one of relations. A subclass says how they make a query.

    Attributes:
        similarity: How a query meets a candidate.
        components: The real numbers in one coordinate: 2 for a complex number. A vector holds the
            first component of every coordinate, then the second, and so on.
        relation_share: A relation's width over an entity's.
    """

    has_static_step = True
    similarity: Similarity = "dot"
    components = 1
    relation_share = 1.0

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        self.settings = config.embedding
        width, spread = self.settings.width, self.settings.spread
        if width % self.components:
            problem = f"must be a multiple of {self.components} for {config.model}, not {width}"
            raise InputError(f"embedding.width {problem}")
        relation_width = int(width * self.relation_share)
        self.entities = nn.Parameter(spread * torch.randn(inputs.num_entities, width))
        self.relations = nn.Parameter(
            spread * torch.randn(2 * inputs.num_relations, relation_width)
        )
        self.n3 = n3_weight(self.settings.n3, inputs)
        self.dropout = nn.Dropout(self.settings.dropout)

    @abstractmethod
    def combine(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Rows of `candidates` and of the relation table, to the queries."""

    def candidates(self) -> Tensor:
        """[entities, width]"""
        return self.entities

    def penalty(
        self, table: SharedTable, heads: Tensor, relations: Tensor, tails: Tensor
    ) -> Tensor:
        """[batch]: N3 (Lacroix et al., ICML 2018), the cubed sizes of a triple's coordinates.

        Every tail is the head of an inverse triple, so counting the head twice has the same mean,
        without the noise of the one tail that was drawn.
        """
        if not self.n3:
            return self.bias.new_zeros(len(heads))
        of_relations = self.relation_cubes(self.relations.index_select(0, relations))
        return self.n3 * (2 * self._cubes(table.rows(heads)) + of_relations)

    def relation_cubes(self, relations: Tensor) -> Tensor | float:
        """The relations' share of N3."""
        return self._cubes(relations)

    def scorer(self) -> Scorer:
        """Work out the candidates, whose rows are also the heads."""
        table = SharedTable(self.candidates())

        def query(entities: Tensor, relations: Tensor) -> Tensor:
            heads = self.dropout(table.rows(entities))
            return self.combine(heads, self.relations.index_select(0, relations))

        penalty = partial(self.penalty, table)
        return Scorer(query, table.whole, self.bias, self.similarity, penalty)

    def _cubes(self, vectors: Tensor) -> Tensor:
        return cubes(vectors[:, : self.settings.width], self.components)


def cubes(vectors: Tensor, components: int) -> Tensor:
    """[batch, components * d] to [batch]: the sum of the cubed sizes of the d coordinates."""
    return vectors.unflatten(1, (components, -1)).square().sum(dim=1).pow(1.5).sum(dim=1)


def n3_weight(setting: float | Literal["auto"], inputs: ModelInputs) -> float:
    """For `auto`: the more of its pairs a graph links, the less a model can overfit it."""
    if setting != "auto":
        return setting
    density = max(len(inputs.train), 1) / inputs.num_entities**2
    return min(max(8e-5 / density, 0.003), 0.035)


def complex_product(x: Tensor, y: Tensor) -> Tensor:
    """Of [batch, 2 * d] vectors whose first halves are the real parts."""
    (a, b), (c, d) = x.chunk(2, dim=1), y.chunk(2, dim=1)
    return torch.cat([a * c - b * d, a * d + b * c], dim=1)
