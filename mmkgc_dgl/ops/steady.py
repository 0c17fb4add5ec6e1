"""Tunes the process for many like steps on the CPU."""

import contextlib
from collections.abc import Iterator

import torch

from mmkgc_dgl.ops import native


@contextlib.contextmanager
def steady_cpu(device: torch.device) -> Iterator[None]:
    """Until the block ends, reuse freed memory and count denormals as zero.

    glibc would hand each large tensor back to the system and fault it in again a step later, and
    Adam's moments decay into denormals, which some CPUs are very slow over.
    """
    settings = native.cpu_settings()
    if settings is None or device.type != "cpu":
        yield
        return
    was_flushing = settings.flush_denormals(True, torch.get_num_threads())
    settings.retain_freed_memory(True)
    try:
        yield
    finally:
        settings.retain_freed_memory(False)
        settings.flush_denormals(was_flushing, torch.get_num_threads())
