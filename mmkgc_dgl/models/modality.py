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
        self.width, self._cuts = feature.vectors.shape[1], feature.cuts.tolist()
        tensors = {"entities": feature.entities, "vectors": feature.vectors, "row_of_entity": rows}
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor, persistent=False)

    def forward(self, entities: Tensor) -> tuple[Tensor, Tensor]:
        """[batch] to [batch, width] vectors, zero where absent, and a bool [batch] of presence."""
        rows = self.row_of_entity[entities]
        present = rows >= 0
        if not len(self.vectors):
            return torch.zeros(len(rows), self.width, device=rows.device), present
        return self.vectors[rows].float().mul_(present.unsqueeze(1)), present

    def blocks(self, vectors: Tensor | None = None) -> tuple[Tensor, ...]:
        """Each encoder's columns of some [n, width] vectors, by default of all."""
        return (self.vectors if vectors is None else vectors).tensor_split(self._cuts, dim=1)


class ProjectedFeatures(nn.Module):
    """Every modality, and a linear map from each to `width`, unless that is None.

    `spread` is as for `Linear`.

    Attributes:
        has_any: A bool [entities, 1].
    """

    has_any: Tensor

    def __init__(self, inputs: ModelInputs, width: int | None, spread: float | None = None) -> None:
        super().__init__()
        self._features = inputs.features
        self.modalities = [Modality(x, inputs.num_entities) for x in inputs.features.values()]
        self._follow_the_device = nn.ModuleList(self.modalities)
        self.maps = nn.ModuleList(
            Linear(x.width, width, spread=spread) for x in self.modalities if width
        )
        has_any = torch.zeros(inputs.num_entities, 1, dtype=torch.bool)
        for modality in self.modalities:
            has_any[modality.entities] = True
        self.register_buffer("has_any", has_any, persistent=False)

    def forward(self, table: Tensor, modalities: list[Modality] | None = None) -> Tensor:
        """An [n, width] table plus its rows' projected modalities, by default the entities'."""
        for modality, project in zip(modalities or self.modalities, self.maps, strict=False):
            projected = project(modality.vectors.float()).to(table.dtype)
            table = table.index_add(0, modality.entities, projected)
        return table

    def of_newcomers(self, features: dict[str, Feature], count: int) -> list[Modality]:
        """The modalities of `count` further entities, which have these features and no others."""
        return [
            Modality(features.get(name, Feature(x.entities[:0], x.vectors[:0], x.cuts)), count).to(
                self.has_any.device
            )
            for name, x in self._features.items()
        ]
