"""The one door to the compiled kernels: who may pass, and how a kernel is launched."""

import functools
import importlib
from collections.abc import Callable
from types import ModuleType

import torch
from torch import Tensor

Field = Tensor | int | float

try:
    _kernels: ModuleType | None = importlib.import_module("mmkgc_dgl.ops._kernels")
except ModuleNotFoundError:  # a checkout that was never built
    _kernels = None

_DTYPES = (torch.float32, torch.bfloat16, torch.float16)
_REGISTER_NAMES = {16: "AVX-512", 8: "AVX2", 4: "portable SIMD"}
_register_width: int = _kernels.cpu.widest_register() if _kernels else 0


@functools.cache
def _serves_gpu(index: int) -> bool:
    if _kernels is None or not hasattr(_kernels, "cuda"):
        return False
    with torch.cuda.device(index):
        return _kernels.cuda.serves(index)


@torch.compiler.assume_constant_result
def serves(device: torch.device, dtype: torch.dtype = torch.float32) -> bool:
    """Whether the kernels take tensors of this kind. All others take the plain-torch reference."""
    if dtype not in _DTYPES:
        return False
    if device.type == "cuda":
        return _serves_gpu(torch.cuda.current_device() if device.index is None else device.index)
    return device.type == "cpu" and _kernels is not None


def describe_backend(device: torch.device) -> str:
    """The path that ops take on `device`, and why, as a phrase for people."""
    if serves(device):
        return f"native ({'CUDA' if device.type == 'cuda' else _REGISTER_NAMES[_register_width]})"
    if _kernels is None:
        return "reference (the extension is not built here; run `pip install -e .`)"
    return f"reference (this build has no kernels that run on {device})"


def cpu_settings() -> ModuleType | None:
    """The functions of `csrc/cpu/process.h`, if the extension is built."""
    return _kernels.cpu if _kernels else None


def launch(kernel: str, device: torch.device, *fields: Field) -> None:
    """Run a kernel of `csrc/kernels` with its struct's fields, in order.

    The caller has checked shapes and dtypes. Tensors are made contiguous here, so outputs must be
    allocated that way.
    """
    dense = tuple(_addressable(field, device) for field in fields)
    if device.type == "cuda":
        _launch_on_gpu(kernel, device, dense)
    else:
        _launch_on_cpu(kernel, dense)


def _addressable(field: Field, device: torch.device) -> Field:
    if not isinstance(field, Tensor):
        return field
    if field.device != device:
        raise ValueError(f"expected every tensor on {device}, got one on {field.device}")
    return field.resolve_neg().contiguous()


def _launch_on_cpu(kernel: str, fields: tuple[Field, ...]) -> None:
    assert _kernels is not None
    getattr(_kernels.cpu, kernel)(_register_width, torch.get_num_threads(), fields)


def _launch_on_gpu(kernel: str, device: torch.device, fields: tuple[Field, ...]) -> None:
    assert _kernels is not None
    with torch.cuda.device(device):
        stream = torch.cuda.current_stream().cuda_stream
        getattr(_kernels.cuda, kernel)(device.index, stream, scratch_allocator(device), fields)


def scratch_allocator(device: torch.device) -> Callable[[int], int]:
    """A function from a count of floats to their address, valid while the function lives."""
    held: list[Tensor] = []

    def allocate(floats: int) -> int:
        held.append(torch.empty(floats, dtype=torch.float32, device=device))
        return held[-1].data_ptr()

    return allocate
