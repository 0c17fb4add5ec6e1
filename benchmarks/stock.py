"""The library's ops in stock PyTorch, and a way to run its modules on them."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from unittest import mock

from torch import Tensor
from torch.nn import functional

from mmkgc_dgl import ops


def sdpa_attention(values: Tensor, keys: Tensor, queries: Tensor, scale: Tensor) -> Tensor:
    """`outer_attention` as torch's fused attention, with one head of width one."""
    heads = [x[:, None, :, None] for x in (scale * queries, keys, values)]
    if values.is_cuda:  # the fused GPU kernels refuse narrower heads, and zeros change nothing
        heads = [functional.pad(x, (0, 7)) for x in heads]
    query, key, value = heads
    return functional.scaled_dot_product_attention(query, key, value, scale=1.0)[:, 0, :, 0]


@contextlib.contextmanager
def stock_ops(attend: Callable[..., Tensor]) -> Iterator[None]:
    """Inside the block the modules use no op of this library, and TCA attends by `attend`."""
    replacements = {
        "nn.tca.triple_attention": partial(ops.triple_attention_reference, attend=attend),
        "nn.fusion.exchange": ops.exchange_reference,
        "training.objectives.answer_loss": ops.answer_loss_reference,
    }
    with contextlib.ExitStack() as stack:
        for name, replacement in replacements.items():
            stack.enter_context(mock.patch(f"mmkgc_dgl.{name}", replacement))
        yield
