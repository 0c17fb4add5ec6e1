"""Argument checks that the ops share. The kernels read raw pointers and check nothing."""

import torch
from torch import Tensor


def check_shapes(**arguments: tuple[Tensor, str]) -> dict[str, int]:
    """Check tensors against patterns such as "batch 2 d", and return the size of each name."""
    sizes: dict[str, int] = {}
    for name, (tensor, pattern) in arguments.items():
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} must be a tensor, got {type(tensor).__name__}")
        axes = pattern.split()
        fits = tensor.dim() == len(axes) and tensor.layout == torch.strided
        for axis, size in zip(axes, tensor.shape, strict=False):
            fits = fits and size == (int(axis) if axis.isdigit() else sizes.setdefault(axis, size))
        if not fits:
            wanted = ", ".join(f"{axis}={sizes[axis]}" if axis in sizes else axis for axis in axes)
            raise ValueError(f"{name} must be dense, of shape [{wanted}], got {list(tensor.shape)}")
    return sizes


def common_dtype(*tensors: Tensor) -> torch.dtype:
    """The floating dtype of tensors that share a device. Only autocast may mix dtypes."""
    device, dtype = tensors[0].device, tensors[0].dtype
    for tensor in tensors:
        if not tensor.is_floating_point():
            raise TypeError(f"expected floating-point tensors, got {tensor.dtype}")
        if tensor.device != device:
            raise ValueError(f"expected tensors on one device, got {device} and {tensor.device}")
        if tensor.dtype != dtype:
            if not torch.is_autocast_enabled(device.type):
                raise TypeError(f"expected tensors of one dtype, got {dtype} and {tensor.dtype}")
            dtype = torch.promote_types(dtype, tensor.dtype)
    return dtype


def check_dtype(dtype: torch.dtype, *tensors: Tensor) -> None:
    """Refuse anything but the dtype that a kernel reads."""
    for tensor in tensors:
        if tensor.dtype != dtype:
            raise TypeError(f"expected a tensor of {dtype}, got {tensor.dtype}")
