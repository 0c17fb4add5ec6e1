"""One branch of CamE's convolutional scorer."""

import math

from torch import Tensor, nn
from torch.nn import functional

_ROWS = 20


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
        self.padding = -length % _ROWS
        # Batch norm follows the convolution and the projection, so neither needs a bias.
        self.layers = nn.Sequential(
            nn.BatchNorm2d(channels),
            nn.Dropout(dropouts[0]),
            nn.Conv2d(channels, filters, filter_size, padding="same", bias=False),
            nn.BatchNorm2d(filters),
            nn.LeakyReLU(),
            nn.Dropout2d(dropouts[1]),
            nn.Flatten(),
            nn.Linear(filters * _ROWS * math.ceil(length / _ROWS), width, bias=False),
            nn.Dropout(dropouts[2]),
            nn.BatchNorm1d(width),
            nn.LeakyReLU(),
        )

    def forward(self, vectors: Tensor) -> Tensor:
        """[batch, channels, length] to [batch, width]."""
        return self.layers(functional.pad(vectors, (0, self.padding)).unflatten(2, (_ROWS, -1)))
