"""CamE's parts as one would write them in stock PyTorch, to run the same modules on."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from unittest import mock

from torch import Tensor, nn
from torch.nn import functional

from mmkgc_dgl import ops


def sdpa_attention(values: Tensor, keys: Tensor, queries: Tensor, scale: Tensor) -> Tensor:
    """`outer_attention` as torch's fused attention, with one head of width one."""
    heads = [x[:, None, :, None] for x in (scale * queries, keys, values)]
    if values.is_cuda:  # the fused GPU kernels refuse narrower heads, and zeros change nothing
        heads = [functional.pad(x, (0, 7)) for x in heads]
    query, key, value = heads
    return functional.scaled_dot_product_attention(query, key, value, scale=1.0)[:, 0, :, 0]


class StockConvBranch(nn.Sequential):
    """`ConvBranch` from torch's own layers, channels last, for lengths that fill 20 rows."""

    def __init__(
        self,
        channels: int,
        length: int,
        width: int,
        filters: int,
        filter_size: int,
        dropouts: tuple[float, float, float],
    ) -> None:
        convolution = nn.Conv2d(channels, filters, filter_size, padding="same", bias=False)
        super().__init__(
            nn.Unflatten(2, (20, -1)),
            nn.BatchNorm2d(channels),
            nn.Dropout(dropouts[0]),
            _ChannelsLast(),
            convolution,
            nn.BatchNorm2d(filters),
            nn.Dropout2d(dropouts[1], inplace=True),
            nn.LeakyReLU(inplace=True),
            _FlattenPixels(),
            nn.Linear(filters * length, width, bias=False),
            nn.Dropout(dropouts[2]),
            nn.BatchNorm1d(width),
            nn.LeakyReLU(),
        )


class _ChannelsLast(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)


class _FlattenPixels(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)


class _StockTable:
    def __init__(self, table: Tensor) -> None:
        self.whole = table

    def rows(self, index: Tensor) -> Tensor:
        return self.whole.index_select(0, index)


@contextlib.contextmanager
def stock_ops(attend: Callable[..., Tensor]) -> Iterator[None]:
    """Inside the block the modules use no op of this library, and TCA attends by `attend`."""
    replacements = {
        "nn.tca.triple_attention": partial(ops.triple_attention_reference, attend=attend),
        "nn.fusion.exchange": ops.exchange_reference,
        "nn.linear.linear": functional.linear,
        "models.came_decoders.ConvBranch": StockConvBranch,
        "models.came.SharedTable": _StockTable,
    }
    with contextlib.ExitStack() as stack:
        for name, replacement in replacements.items():
            stack.enter_context(mock.patch(f"mmkgc_dgl.{name}", replacement))
        yield
