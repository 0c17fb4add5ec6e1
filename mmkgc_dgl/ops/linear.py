"""Matrix products."""

from torch import Tensor


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.T`"""
    return left @ right.T
