"""A modality's fixed vectors, as a module."""

import torch
from torch import Tensor, nn

from mmkgc_dgl.features.feature import Feature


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
