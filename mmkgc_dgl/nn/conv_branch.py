"""One branch of CamE's convolutional scorer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmkgc_dgl.nn.linear import Linear

_ROWS = 20
_FILTERS_PER_GROUP = 32


class ConvBranch(nn.Module):
    """The `f(...) W` of CamE's Eq. 15: vectors, as the channels of an image, to one vector.

    Args:
        channels: The number of input vectors.
        length: Of each. It is padded with zeros to fill 20 rows.
        width: Of the output.
        filters: The convolution's output channels.
        filter_size: The side of a filter.
        dropouts: Of the input, of whole filters, and of the output.
    """

    def __init__(
        self,
        channels: int,
        length: int,
        width: int,
        filters: int = 128,
        filter_size: int = 9,
        dropouts: tuple[float, float, float] = (0.2, 0.5, 0.5),
    ) -> None:
        super().__init__()
        self.padding, self.filter_size = -length % _ROWS, filter_size
        self.before = nn.Sequential(nn.BatchNorm2d(channels), nn.Dropout(dropouts[0]))
        # Filters do not interact before the final sum. Taken a group at a time, the backward pass
        # frees one group's maps before it needs room for the next group's gradients.
        weights = nn.init.xavier_normal_(torch.empty(filters, channels, filter_size, filter_size))
        pixels = length + self.padding
        spread = (2 / (filters * pixels + width)) ** 0.5  # Xavier, for the projection as a whole
        self.groups = nn.ModuleList(
            _FilterGroup(group, pixels, width, spread, dropouts[1])
            for group in weights.split(_FILTERS_PER_GROUP)
        )
        self.after = nn.Sequential(nn.Dropout(dropouts[2]), nn.BatchNorm1d(width), nn.LeakyReLU())

    def forward(self, vectors: Tensor) -> Tensor:
        """[batch, channels, length] to [batch, width]."""
        images = functional.pad(vectors, (0, self.padding)).unflatten(2, (_ROWS, -1))
        shifted = _shift_rows_into_channels(self.before(images), self.filter_size)
        first, *others = (group(shifted) for group in self.groups)
        return self.after(sum(others, first))


def _shift_rows_into_channels(images: Tensor, size: int) -> Tensor:
    """[batch, c, h, w] to [batch, c * size, h, w + size - 1], padded, channels last in memory.

    Two or three input channels would fill a sliver of a register or a tensor core. So each row of
    a filter gets a channel of its own, over a copy of the image that is shifted by that row.
    """
    padded = functional.pad(images, [(size - 1) // 2, size // 2] * 2)
    return padded.unfold(2, size, 1).permute(0, 2, 3, 1, 4).flatten(3).permute(0, 3, 1, 2)


class _FilterGroup(nn.Module):
    """Some filters, and their share of the projection. Batch norm follows both, so no bias."""

    def __init__(
        self, filters: Tensor, pixels: int, width: int, spread: float, dropout: float
    ) -> None:
        super().__init__()
        self.filters = nn.Parameter(filters.clone())
        # Dropout commutes with LeakyReLU, and in this order both can work in place.
        self.activate = nn.Sequential(
            nn.BatchNorm2d(len(filters)),
            nn.Dropout2d(dropout, inplace=True),
            nn.LeakyReLU(inplace=True),
        )
        self.project = Linear(len(filters) * pixels, width, spread=spread)

    def forward(self, shifted: Tensor) -> Tensor:
        maps = functional.conv2d(shifted, self.filters.flatten(1, 2).unsqueeze(2))
        return self.project(self.activate(maps).permute(0, 2, 3, 1).flatten(1))
