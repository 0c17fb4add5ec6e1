"""The modalities' fixed vectors, as modules."""

import torch
from torch import Tensor, nn

from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.models.base import ModelInputs
from mmkgc_dgl.nn.linear import Linear


class Modality(nn.Module):
    """Looks entities up in a `Feature`. Its tensors follow the model, but are not weights."""

    entities: Tensor
    vectors: Tensor
    row_of_entity: Tensor

    def __init__(self, feature: Feature, num_entities: int) -> None:
        super().__init__()
        rows = torch.full((num_entities,), -1)
        rows[feature.entities] = torch.arange(len(feature.entities))
        self.width = feature.vectors.shape[1]
        for name, tensor in {**feature._asdict(), "row_of_entity": rows}.items():
            self.register_buffer(name, tensor, persistent=False)

    def forward(self, entities: Tensor) -> tuple[Tensor, Tensor]:
        """[batch] to [batch, width] vectors, zero where absent, and a bool [batch] of presence."""
        rows = self.row_of_entity[entities]
        present = rows >= 0
        return self.vectors[rows].float() * present.unsqueeze(1), present


class ProjectedFeatures(nn.Module):
    """Every modality, and a linear map from each to `width`, unless that is None.

    `spread` is as for `Linear`.

    Attributes:
        has_any: A bool [entities, 1].
    """

    has_any: Tensor

    def __init__(self, inputs: ModelInputs, width: int | None, spread: float | None = None) -> None:
        super().__init__()
        self._names = list(inputs.features)
        self.modalities = [Modality(x, inputs.num_entities) for x in inputs.features.values()]
        self._follow_the_device = nn.ModuleList(self.modalities)
        self.maps = nn.ModuleList(
            Linear(x.width, width, spread=spread) for x in self.modalities if width
        )
        has_any = torch.zeros(inputs.num_entities, 1, dtype=torch.bool)
        for modality in self.modalities:
            has_any[modality.entities] = True
        self.register_buffer("has_any", has_any, persistent=False)

    def forward(self, table: Tensor) -> Tensor:
        """The [entities, width] table, plus the projection of each modality that an entity has."""
        for modality, project in zip(self.modalities, self.maps, strict=False):
            projected = project(modality.vectors.float()).to(table.dtype)
            table = table.index_add(0, modality.entities, projected)
        return table

    def of_newcomers(self, features: dict[str, Feature], count: int) -> list[tuple[Tensor, Tensor]]:
        """What each `Modality` would give for `count` entities that have these features."""
        found = []
        for name, modality in zip(self._names, self.modalities, strict=True):
            vectors, present = torch.zeros(count, modality.width), torch.zeros(count).bool()
            if name in features:
                having, given = features[name]
                vectors[having], present[having] = given.float(), True
            found.append((vectors.to(self.has_any.device), present.to(self.has_any.device)))
        return found
