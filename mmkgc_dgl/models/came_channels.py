"""What CamE makes of an entity's modalities and a relation: MMF and RIC, and their ablations."""

from functools import partial

import torch
from torch import Tensor, nn

from mmkgc_dgl.config import CamEConfig
from mmkgc_dgl.nn import TCA, MultimodalFusion
from mmkgc_dgl.nn.linear import Linear

# For each modality, [distinct entities, its width] vectors and a bool [distinct entities].
Features = list[tuple[Tensor, Tensor]]


def attention(shape: CamEConfig, width: int) -> nn.Module:
    """A TCA, or for the ablation without it, a module that hands both inputs back."""
    if not shape.attention:
        return _Unchanged()
    return TCA(width, shape.heads, shape.interval, shape.temperature, shape.residual)


class MultimodalChannels(nn.Module):
    """MMF's joint vector, beside each feature's interaction with the relation (RIC, Eq. 14).

    `spread` is that of the maps from the features, as for `Linear`.
    """

    def __init__(
        self, widths: list[int], has_structure: bool, shape: CamEConfig, spread: float | None = None
    ) -> None:
        super().__init__()
        width, count = shape.fusion_width, len(widths) + has_structure
        self.project = nn.ModuleList(Linear(inputs, width, spread=spread) for inputs in widths)
        self.project_structure = Linear(shape.width, width) if has_structure else None
        self.project_relation = Linear(shape.width, width) if shape.interaction else None
        threshold = shape.threshold if shape.exchange else None
        self.fusion = (
            MultimodalFusion(width, count, threshold, partial(attention, shape))
            if count > 1 and shape.fusion
            else _multiply
        )
        interacting = widths if shape.interaction else []
        self.interact = nn.ModuleList(attention(shape, width) for _ in interacting)
        self.narrow = nn.ModuleList(Linear(2 * width, width) for _ in interacting)

    def forward(
        self, features: Features, structure: Tensor, position: Tensor, relation: Tensor
    ) -> Tensor:
        """To [batch, 1 + features, fusion width]. `position` finds each query's distinct entity."""
        vectors = [project(x) for project, (x, _) in zip(self.project, features, strict=True)]
        present = [is_present for _, is_present in features]
        if self.project_structure is not None:
            vectors.append(self.project_structure(structure))
            present.append(torch.ones_like(present[0]))
        joint = self.fusion(vectors, torch.stack(present, dim=1))

        channels = [x.index_select(0, position) for x in (joint, *vectors[: len(features)])]
        if self.project_relation is not None:
            relation = self.project_relation(relation)
        for index, (interact, narrow) in enumerate(zip(self.interact, self.narrow, strict=True)):
            pair = torch.cat(interact(channels[1 + index], relation), dim=1)
            channels[1 + index] = narrow(pair) * present[index][position].unsqueeze(1)
        return torch.stack(channels, dim=1)


class _Unchanged(nn.Module):
    def forward(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return x, y


def _multiply(vectors: list[Tensor], present: Tensor) -> Tensor:
    """The product of the vectors that are present, or zero if none is."""
    factors = torch.stack(vectors, dim=1).where(present.unsqueeze(2), 1)
    return factors.prod(dim=1) * present.any(dim=1, keepdim=True)
