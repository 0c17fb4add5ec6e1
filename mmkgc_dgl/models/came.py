"""CamE (Xu et al., ICDE 2023). docs/came.md lists how each equation is read."""

from functools import partial

import torch
from torch import Tensor, nn

from mmkgc_dgl.config import Config
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.models.base import LinkModel, ModelInputs, Scorer, embedding_table
from mmkgc_dgl.models.modality import ProjectedFeatures
from mmkgc_dgl.models.shared_table import SharedTable
from mmkgc_dgl.nn import TCA, ConvBranch, MultimodalFusion
from mmkgc_dgl.nn.linear import Linear


class CamE(LinkModel):
    """The sum of a multimodal and a structural branch, dotted with each candidate (Eq. 15).

    Without features there is no multimodal branch. Without structure there is no structural one,
    and the entity table holds only the candidates.
    """

    takes_features = learns_bias = has_static_step = True

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        shape = config.came
        self.entities = embedding_table(inputs.num_entities, shape.width)
        self.relations = embedding_table(2 * inputs.num_relations, shape.width)
        self.features = ProjectedFeatures(inputs, shape.width if shape.candidate_features else None)

        has_structure = config.modalities is None or "structure" in config.modalities
        widths = [modality.width for modality in self.features.modalities]
        self.multimodal = _MultimodalBranch(widths, has_structure, config) if widths else None
        self.structural = _StructuralBranch(config) if has_structure else None

    @torch.no_grad()
    def start_from(self, entities: Tensor, relations: Tensor) -> None:
        """Start the tables at pre-trained vectors, shrunk to the size of a random start."""
        for table, vectors in ((self.entities, entities), (self.relations, relations)):
            table.copy_(vectors.to(table.device) * (table.norm() / vectors.norm().item()))

    def scorer(self) -> Scorer:
        """Add the projected features to the entity table, if the config asks for that."""
        shared = SharedTable(self.features(self.entities))
        return Scorer(partial(self._query, shared), shared.whole, self.bias)

    def newcomer_scorer(self, features: dict[str, Feature], count: int) -> Scorer:
        """A newcomer's own embedding is zero."""
        given = self.features.of_newcomers(features, count)
        table = self.entities.new_zeros(count, self.entities.shape[1])
        for (vectors, present), project in zip(given, self.features.maps, strict=False):
            table = table + project(vectors) * present.unsqueeze(1)

        def query(entities: Tensor, relations: Tensor) -> Tensor:
            distinct, position = self._distinct(entities)
            rows = [(vectors[distinct], present[distinct]) for vectors, present in given]
            return self._branches(rows, table[distinct], position, relations)

        return Scorer(query, self.features(self.entities), self.bias)

    def _query(self, table: SharedTable, entities: Tensor, relations: Tensor) -> Tensor:
        distinct, position = self._distinct(entities)
        features = [modality(distinct) for modality in self.features.modalities]
        return self._branches(features, table.rows(distinct), position, relations)

    def _branches(
        self,
        features: list[tuple[Tensor, Tensor]],
        structure: Tensor,
        position: Tensor,
        relations: Tensor,
    ) -> Tensor:
        relation = self.relations.index_select(0, relations)
        parts = []
        if self.multimodal is not None:
            parts.append(self.multimodal(features, structure, position, relation))
        if self.structural is not None:
            parts.append(self.structural(structure.index_select(0, position), relation))
        return sum(parts[1:], parts[0])

    def _distinct(self, entities: Tensor) -> tuple[Tensor, Tensor]:
        if self.training and not entities.is_cpu:  # counting them would make the host wait
            return entities, torch.arange(len(entities), device=entities.device)
        return entities.unique(return_inverse=True)


def _attention(config: Config, width: int) -> TCA:
    shape = config.came
    return TCA(width, shape.heads, shape.interval, shape.temperature, shape.residual)


def _convolution(config: Config, channels: int, length: int) -> ConvBranch:
    shape = config.came
    dropouts = (shape.input_dropout, shape.channel_dropout, shape.output_dropout)
    return ConvBranch(channels, length, shape.width, shape.filters, shape.filter_size, dropouts)


class _MultimodalBranch(nn.Module):
    """MMF's joint vector, beside each feature's interaction with the relation (RIC, Eq. 14)."""

    def __init__(self, widths: list[int], has_structure: bool, config: Config) -> None:
        super().__init__()
        width, fusion_width = config.came.width, config.came.fusion_width
        self.project = nn.ModuleList(Linear(inputs, fusion_width) for inputs in widths)
        self.project_structure = Linear(width, fusion_width) if has_structure else None
        self.project_relation = Linear(width, fusion_width)
        attention, count = partial(_attention, config), len(widths) + has_structure
        self.fusion = (
            MultimodalFusion(fusion_width, count, config.came.threshold, attention)
            if count > 1
            else None
        )
        self.interact = nn.ModuleList(attention(fusion_width) for _ in widths)
        self.narrow = nn.ModuleList(Linear(2 * fusion_width, fusion_width) for _ in widths)
        self.convolution = _convolution(config, 1 + len(widths), fusion_width)

    def forward(
        self,
        features: list[tuple[Tensor, Tensor]],
        structure: Tensor,
        position: Tensor,
        relation: Tensor,
    ) -> Tensor:
        """`features` and `structure` have a row per distinct entity, found by `position`."""
        vectors = [project(x) for project, (x, _) in zip(self.project, features, strict=True)]
        present = [is_present for _, is_present in features]
        if self.project_structure is not None:
            vectors.append(self.project_structure(structure))
            present.append(torch.ones_like(present[0]))
        joint = vectors[0] if self.fusion is None else self.fusion(vectors, torch.stack(present, 1))

        channels = [joint.index_select(0, position)]
        relation = self.project_relation(relation)
        for index, (interact, narrow) in enumerate(zip(self.interact, self.narrow, strict=True)):
            pair = interact(vectors[index].index_select(0, position), relation)
            channels.append(narrow(torch.cat(pair, dim=1)) * present[index][position].unsqueeze(1))
        return self.convolution(torch.stack(channels, dim=1))


class _StructuralBranch(nn.Module):
    """The entity's interaction with the relation (RIC, Eq. 14), beside the plain pair."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.interact = _attention(config, config.came.width)
        self.convolution = _convolution(config, 2, 2 * config.came.width)

    def forward(self, structure: Tensor, relation: Tensor) -> Tensor:
        channels = torch.cat([*self.interact(structure, relation), structure, relation], dim=1)
        return self.convolution(channels.unflatten(1, (2, -1)))
