"""CamE (Xu et al., ICDE 2023), as published or with a bilinear decoder. See docs/came.md."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from mmkgc_dgl.config import Config
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.models.base import LinkModel, ModelInputs, Scorer, embedding_table
from mmkgc_dgl.models.came_decoders import SMALL_START, BilinearDecoder, ConvolutionalDecoder
from mmkgc_dgl.models.embedding import n3_weight
from mmkgc_dgl.models.modality import Modality, ProjectedFeatures
from mmkgc_dgl.models.shared_table import SharedTable


class CamE(LinkModel):
    """A decoder's query, dotted with each candidate's own vector and projected features."""

    takes_features = learns_bias = has_static_step = True
    is_linked: Tensor | None
    own_share: Tensor | None

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        self.shape = shape = config.came.sized_for(inputs.num_entities, len(inputs.train))
        is_bilinear = shape.decoder == "bilinear"
        spread = SMALL_START if is_bilinear else None
        self.entities = embedding_table(inputs.num_entities, shape.width, spread)
        self.relations = embedding_table(2 * inputs.num_relations, shape.width, spread)
        projected_width = shape.width if shape.candidate_features else None
        self.features = ProjectedFeatures(inputs, projected_width, spread)

        parts = [x.width for x in self.features.modalities], config.uses_structure, shape
        n3 = n3_weight(shape.n3, inputs)
        self.decoder = BilinearDecoder(*parts, n3) if is_bilinear else ConvolutionalDecoder(*parts)
        # The vector and bias of an entity without edges could learn only that it is no answer.
        is_linked = inputs.degrees() > 0
        own_share = _own_shares(inputs, config) * is_linked.unsqueeze(1)
        for name, tensor in {"is_linked": is_linked, "own_share": own_share}.items():
            self.register_buffer(name, tensor if is_bilinear else None, persistent=False)

    @torch.no_grad()
    def start_from(self, entities: Tensor, relations: Tensor) -> None:
        """Start the tables at pre-trained vectors, shrunk to the size of a random start."""
        for table, vectors in ((self.entities, entities), (self.relations, relations)):
            table.copy_(vectors.to(table.device) * (table.norm() / vectors.norm().item()))

    def rate_shares(self) -> dict[nn.Module, float]:
        """A map's or a layer's step moves every entity, where a table's moves one."""
        return {self.features: self.shape.feature_rate, self.decoder: self.shape.decoder_rate}

    def scorer(self) -> Scorer:
        """Work out the candidates, whose rows are also the heads."""
        table = SharedTable(self._candidates())
        return self._scorer(table.whole, table.rows, self.features.modalities)

    def newcomer_scorer(self, features: dict[str, Feature], count: int) -> Scorer:
        """A newcomer is like an entity whose own vector is dropped."""
        modalities = self.features.of_newcomers(features, count)
        table = self.features(self.entities.new_zeros(count, self.shape.width), modalities)
        return self._scorer(self._candidates(), table.__getitem__, modalities)

    def _candidates(self) -> Tensor:
        if self.own_share is None:
            return self.features(self.entities)
        draws = torch.rand_like(self.own_share) if self.training else 0
        return self.features(self.entities * (self.own_share > draws))

    def _scorer(
        self, candidates: Tensor, rows: Callable[[Tensor], Tensor], modalities: list[Modality]
    ) -> Scorer:
        penalty: Tensor | float = 0  # of the last queries, as it needs what they were made of

        def query(entities: Tensor, relations: Tensor) -> Tensor:
            nonlocal penalty
            distinct, position = self._distinct(entities)
            features = [modality(distinct) for modality in modalities]
            relation = self.relations.index_select(0, relations)
            queries, penalty = self.decoder(features, rows(distinct), position, relation)
            return queries

        if self.is_linked is None:
            return Scorer(query, candidates, self.bias)
        return Scorer(query, candidates, self.bias * self.is_linked, penalty=lambda *_: penalty)

    def _distinct(self, entities: Tensor) -> tuple[Tensor, Tensor]:
        if self.training and not entities.is_cpu:  # counting them would make the host wait
            return entities, torch.arange(len(entities), device=entities.device)
        return entities.unique(return_inverse=True)


def _own_shares(inputs: ModelInputs, config: Config) -> Tensor:
    """[entities, 1]: the share of the training steps in which each has a vector of its own."""
    shares = torch.ones(inputs.num_entities, 1)
    shares[inputs.like_newcomers] = 1 - config.came.entity_dropout
    for feature in inputs.features.values() if not config.uses_structure else []:
        shares[feature.entities] = 0
    return shares
