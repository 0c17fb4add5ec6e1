"""CamE's two ways from an entity and a relation to a query.

Both take the distinct entities' features and [distinct, width] vectors, each query's [batch]
position among them, and [batch, width] relations. Both give [batch, width] queries, and their
penalties or zero.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmkgc_dgl.config import CamEConfig
from mmkgc_dgl.models.came_channels import Features, MultimodalChannels, attention
from mmkgc_dgl.models.embedding import complex_product, cubes
from mmkgc_dgl.nn import ConvBranch
from mmkgc_dgl.nn.linear import Linear

SMALL_START = 0.001


class BilinearDecoder(nn.Module):
    """ComplEx's product, with a relation that MMF and RIC adapt to the entity, under N3."""

    def __init__(
        self, widths: list[int], has_structure: bool, shape: CamEConfig, n3: float
    ) -> None:
        super().__init__()
        self.n3, self.dropout = n3, nn.Dropout(shape.input_dropout)
        self.channels = (
            MultimodalChannels(widths, has_structure, shape, spread=1) if widths else None
        )
        if widths:
            inputs = (1 + len(widths)) * shape.fusion_width
            self.adapt = Linear(inputs, shape.width, spread=SMALL_START)

    def forward(
        self, features: Features, structure: Tensor, position: Tensor, relation: Tensor
    ) -> tuple[Tensor, Tensor | float]:
        """See the module's docstring."""
        if self.channels is not None:
            # The tables learn through the product alone, where N3 can restrain them.
            channels = self.channels(features, structure.detach(), position, relation.detach())
            # MMF's product can be huge, and Adagrad never recovers from one huge gradient.
            channels = functional.normalize(channels, dim=2, eps=0.1)
            relation = relation + self.adapt(self.dropout(channels.flatten(1)))
        heads = structure.index_select(0, position)
        penalty = self.n3 * (2 * cubes(heads, 2) + cubes(relation, 2)) if self.training else 0
        return complex_product(heads, relation), penalty


class ConvolutionalDecoder(nn.Module):
    """The paper's sum of a multimodal and a structural branch (Eq. 15), or the one that applies."""

    def __init__(self, widths: list[int], has_structure: bool, shape: CamEConfig) -> None:
        super().__init__()
        self.channels = MultimodalChannels(widths, has_structure, shape) if widths else None
        self.multimodal = _branch(shape, 1 + len(widths), shape.fusion_width) if widths else None
        interacts = has_structure and shape.interaction
        self.interact = attention(shape, shape.width) if interacts else None
        self.structural = _branch(shape, 1 + interacts, 2 * shape.width) if has_structure else None

    def forward(
        self, features: Features, structure: Tensor, position: Tensor, relation: Tensor
    ) -> tuple[Tensor, float]:
        """See the module's docstring."""
        parts = []
        if self.channels is not None and self.multimodal is not None:
            parts.append(self.multimodal(self.channels(features, structure, position, relation)))
        if self.structural is not None:
            pair = structure.index_select(0, position), relation
            vectors = pair if self.interact is None else (*self.interact(*pair), *pair)
            channels = torch.cat(vectors, dim=1).unflatten(1, (len(vectors) // 2, -1))
            parts.append(self.structural(channels))
        return sum(parts[1:], parts[0]), 0


def _branch(shape: CamEConfig, channels: int, length: int) -> ConvBranch:
    dropouts = (shape.input_dropout, shape.channel_dropout, shape.output_dropout)
    return ConvBranch(channels, length, shape.width, shape.filters, shape.filter_size, dropouts)
