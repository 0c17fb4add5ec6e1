"""ConvE (Dettmers et al., AAAI 2018)."""

import math

import torch
from torch import Tensor, nn

from mmkgc_dgl.config import Config
from mmkgc_dgl.models.base import ModelInputs
from mmkgc_dgl.models.embedding import EmbeddingModel
from mmkgc_dgl.nn.linear import Linear

_FILTER_SIZE = 3


class ConvE(EmbeddingModel):
    """`relu(vec(relu([h; r] * filters)) W) . t + bias[t]`, with h and r stacked as one image."""

    learns_bias = True

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        width, shape = self.settings.width, config.conve
        rows = max(size for size in range(1, math.isqrt(width) + 1) if width % size == 0)
        self.image = (1, 2 * rows, width // rows)
        size = [min(_FILTER_SIZE, side) for side in self.image[1:]]  # a prime width has two rows
        pixels = (2 * rows - size[0] + 1) * (width // rows - size[1] + 1)
        # Batch norm follows the convolution and the projection, so neither has a bias.
        self.convolve = nn.Sequential(
            nn.BatchNorm2d(1),
            nn.Conv2d(1, shape.filters, (size[0], size[1]), bias=False),
            nn.BatchNorm2d(shape.filters),
            nn.Dropout2d(shape.channel_dropout, inplace=True),
            nn.ReLU(inplace=True),
        )
        self.project = nn.Sequential(
            Linear(shape.filters * pixels, width),
            nn.Dropout(shape.output_dropout),
            nn.BatchNorm1d(width),
            nn.ReLU(),
        )

    def combine(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Two [batch, width] to one."""
        images = torch.cat([heads, self.dropout(relations)], dim=1).unflatten(1, self.image)
        return self.project(self.convolve(images).flatten(1))
